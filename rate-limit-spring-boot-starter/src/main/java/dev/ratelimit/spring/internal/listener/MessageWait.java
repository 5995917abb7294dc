package dev.ratelimit.spring.internal.listener;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.admission.CallCompletion;
import dev.ratelimit.spring.internal.admission.RuleClaim;
import dev.ratelimit.spring.internal.admission.RuleClaims;
import dev.ratelimit.spring.internal.admission.Step;
import dev.ratelimit.spring.internal.admission.WaitPermit;
import dev.ratelimit.spring.internal.admission.WaitStrategy;
import dev.ratelimit.spring.internal.expression.ExpressionValues;
import dev.ratelimit.spring.internal.support.Lists;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Has a message wait on its container's thread until it is admitted.
 *
 * <p>It never ends in a refusal. A message that has reached the listener has passed the application's filters, which may
 * drop it the next time, and an error handler may discard it. So a wait that cannot go on ends by letting the message through.
 */
public final class MessageWait implements WaitStrategy {

    /** It asks again at least this often, so that it notices a reset or a new limit. */
    private static final Duration MAX_SLEEP = Duration.ofSeconds(1);

    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Supplier<RuleClaims> evaluation;
    private final ListenerThread thread;
    private final long start = System.nanoTime();
    private List<RuleClaim> wanted = List.of();

    public MessageWait(Supplier<RuleClaims> evaluation, ListenerThread thread) {
        this.evaluation = evaluation;
        this.thread = thread;
    }

    public Admission await(Admissions admissions) {
        try {
            return admissions.admit(this);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return letThrough();
        } finally {
            thread.waitEnded();
        }
    }

    /** It takes no permit, since the container bounds its own threads. */
    @Override
    public Step start(WaitPermit permit) {
        return attempt(Duration.ZERO);
    }

    @Override
    public Step unavailable(RateLimiterUnavailableException unavailable) {
        return sleep(MAX_SLEEP);
    }

    private Step attempt(Duration waited) {
        RuleClaims claims = evaluation.get().queuedFor(waited);
        wanted = claims.each();
        if (claims.isEmpty()) {
            return Admission.NONE;
        }
        // Only the decisions tell whether an override or a resolver has given a key less capacity.
        return decide(
                claims,
                Lists.map(wanted, claim -> claim.limiter().policy()),
                refused -> retryAfter(refused).isPresent()
                        ? sleepAfter(refused)
                        : decide(claims, Lists.map(refused.decisions(), Decision::policy), this::sleepAfter));
    }

    /** A cost that could never fit needs only the whole capacity, and its rest is then charged on top. */
    private Step decide(RuleClaims claims, List<Policy> policies, Function<Admission, Step> ifRefused) {
        List<RuleClaim> capped = new ArrayList<>();
        long[] rests = new long[wanted.size()];
        for (int i = 0; i < rests.length; i++) {
            RuleClaim claim = wanted.get(i);
            long capacity = policies.get(i).capacity();
            rests[i] = capacity > 0 ? Math.max(0, claim.cost() - capacity) : 0;
            capped.add(rests[i] > 0 ? cappedAt(capacity, claim) : claim);
        }
        return new Step.Decide(claims.instead(capped), admission -> {
            if (!admission.allowed()) {
                return ifRefused.apply(admission);
            }
            CallCompletion completion = admission.completion();
            for (int i = 0; i < rests.length; i++) {
                Decision rest = charge(wanted.get(i), rests[i]);
                if (rest != null && completion != null) {
                    completion.chargedOnTop(admission.decisions().get(i), rest);
                }
            }
            return admission;
        });
    }

    private static RuleClaim cappedAt(long capacity, RuleClaim claim) {
        long estimate = claim.cost() == ExpressionValues.NEVER_FITS ? capacity : claim.cost();
        return new RuleClaim(
                claim.rule(),
                claim.limiter(),
                claim.key(),
                estimate,
                claim.limiter().claim(claim.key(), capacity));
    }

    private static Optional<Duration> retryAfter(Admission refused) {
        return refused.refusal().decision().retryAfter();
    }

    /** A limit of 0 gives no time. It pauses the listener, as during an incident. */
    private Step sleepAfter(Admission refused) {
        return sleep(retryAfter(refused)
                .filter(time -> time.compareTo(MAX_SLEEP) < 0)
                .orElse(MAX_SLEEP));
    }

    private Step sleep(Duration time) {
        return sleepUntil(System.nanoTime() + time.toNanos());
    }

    private Step sleepUntil(long end) {
        if (!thread.keepWaiting()) {
            return letThrough();
        }
        return new Step.Wait(Duration.ofNanos(Math.min(end - System.nanoTime(), TICK_NANOS)), () -> {
            long now = System.nanoTime();
            return end - now > 0 ? sleepUntil(end) : attempt(Duration.ofNanos(now - start));
        });
    }

    private Admission letThrough() {
        wanted.forEach(claim -> charge(claim, claim.cost()));
        return Admission.NONE;
    }

    private static @Nullable Decision charge(RuleClaim claim, long amount) {
        // A cost whose expression has failed is not a real cost.
        if (amount > 0
                && claim.cost() != ExpressionValues.NEVER_FITS
                && !claim.rule().holdsSlots()) {
            try {
                return claim.limiter().charge(claim.key(), amount);
            } catch (RateLimiterUnavailableException ignored) {
                // The message goes ahead either way.
            }
        }
        return null;
    }
}
