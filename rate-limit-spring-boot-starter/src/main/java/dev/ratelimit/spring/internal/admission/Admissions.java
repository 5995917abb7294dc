package dev.ratelimit.spring.internal.admission;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.spring.internal.caller.Caller;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.rule.Rule;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The one way in, for every kind of call. An entry point has the call's rules {@linkplain #evaluate evaluated}, has the claims
 * {@linkplain #admit admitted}, and later tells the {@link Admission} how the call ended.
 */
public final class Admissions {

    private final RateLimiters limiters;
    private final UserResolver users;
    private final WaitPermits permits;
    private final RunningCalls running;
    private final boolean enabled;

    public Admissions(
            RateLimiters limiters, UserResolver users, WaitPermits permits, RunningCalls running, boolean enabled) {
        this.limiters = limiters;
        this.users = users;
        this.permits = permits;
        this.running = running;
        this.enabled = enabled;
    }

    /** Finds the rules that apply, and each one's plan, key and cost. It charges nothing. The user is the one on this thread. */
    public RuleClaims evaluate(List<Rule> rules, @Nullable RequestView request, Variables variables) {
        return evaluate(rules, rootOf(request, variables));
    }

    /** The same for a caller who is already known. */
    public RuleClaims evaluate(List<Rule> rules, Caller caller, Variables variables) {
        return evaluate(rules, rootOf(caller, variables));
    }

    RuleClaims evaluate(List<Rule> rules, ExpressionRoot root) {
        return RuleClaims.evaluate(enabled ? rules : List.of(), root);
    }

    /** What expressions can read of a call. The user is the one on this thread. */
    public ExpressionRoot rootOf(@Nullable RequestView request, Variables variables) {
        return new ExpressionRoot(request, users, variables);
    }

    ExpressionRoot rootOf(Caller caller, Variables variables) {
        ExpressionRoot root = rootOf(caller.request(), variables);
        root.setUser(caller.user());
        return root;
    }

    /** Decides a call, and holds the thread for as long as its policies require. An interrupt refuses the call. */
    public Admission admit(RuleClaims claims) {
        if (!claims.mayWait()) { // most calls cannot wait, and the steps would add a tenth to the filter's time
            return claims.isEmpty() ? Admission.NONE : running.track(claims.decide(limiters));
        }
        WithinMaxWait strategy = new WithinMaxWait(claims, null);
        try {
            return admit(strategy);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return strategy.interrupted();
        }
    }

    /** Takes a call's steps on this thread. If that fails or is interrupted, the call is refunded. */
    public Admission admit(WaitStrategy strategy) throws InterruptedException {
        WaitPermit permit = new WaitPermit(permits);
        Admission charged = Admission.NONE;
        try {
            Step step = strategy.start(permit);
            while (true) {
                if (step instanceof Step.Decide decide) {
                    try {
                        charged = decide.claims().decide(limiters);
                        step = decide.next().apply(charged);
                    } catch (RateLimiterUnavailableException unavailable) {
                        step = strategy.unavailable(unavailable);
                    }
                } else if (step instanceof Step.Wait wait) {
                    step = wait.block();
                } else {
                    charged = Admission.NONE;
                    return running.track((Admission) step);
                }
            }
        } finally {
            charged.abandon();
            permit.release();
        }
    }

    /** Takes a call's steps on this thread until one has to wait, and the rest on the executor. Cancelling the future refunds the call. */
    public CompletableFuture<Admission> admitAsync(WaitStrategy strategy, Executor executor) {
        return takeSteps(strategy, claims -> ask(claims, executor, false), executor);
    }

    /** The same for a call that waits only for its own delay. If this thread blocks for the store, only a delay moves the call. */
    public CompletableFuture<Admission> admitAsync(RuleClaims claims, Executor executor, boolean blocksForStore) {
        return admitAsync(claims, null, executor, blocksForStore);
    }

    CompletableFuture<Admission> admitAsync(
            RuleClaims claims, @Nullable RequestView cancelledByDisconnect, Executor executor, boolean blocksForStore) {
        WaitStrategy strategy = new WithinMaxWait(claims, cancelledByDisconnect);
        if (claims.isEmpty() || claims.mayWait()) {
            return takeSteps(strategy, asked -> ask(asked, executor, blocksForStore), executor);
        }
        // As above, most calls need no steps. They do only if the store's answer is still to come, or is a failure.
        CompletableFuture<List<Decision>> answer = ask(claims, executor, blocksForStore);
        return answer.isDone() && !answer.isCompletedExceptionally()
                ? completedFuture(running.track(claims.admissionBy(answer.join())))
                : takeSteps(strategy, asked -> answer, executor);
    }

    private CompletableFuture<List<Decision>> ask(RuleClaims claims, Executor executor, boolean blocksForStore) {
        return blocksForStore
                ? Futures.of(() -> limiters.tryAcquireAll(claims.toCharge()))
                : limiters.tryAcquireAllAsync(claims.toCharge(), executor);
    }

    private CompletableFuture<Admission> takeSteps(
            WaitStrategy strategy, Function<RuleClaims, CompletableFuture<List<Decision>>> store, Executor executor) {
        return new AsyncSteps(strategy, store, new WaitPermit(permits.onTimers()), executor, running).start();
    }
}
