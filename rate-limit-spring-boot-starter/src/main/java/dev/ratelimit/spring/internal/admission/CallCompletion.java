package dev.ratelimit.spring.internal.admission;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Decision;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.rule.Ending;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.support.Lists;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The last step of an admitted call, which settles its costs and releases its slots. It may run on an event loop.
 *
 * <p>A method in a request has two ends, its own and the response's, which can come in either order and on different
 * threads. Each rule is completed once, at the first end after which it has all that it needs.
 */
public final class CallCompletion {

    private static final long OPEN = -1;

    private final ExpressionRoot root;
    private final List<RuleClaim> claims;
    private final List<Decision> decisions;
    private final long[] finalCosts;
    private final ReentrantLock lock = new ReentrantLock();

    private Map<Decision, Decision> chargesOnTop = Map.of();
    private boolean methodRuns;
    private volatile boolean endsWithMethod;
    private volatile @Nullable Object result;
    private @Nullable Throwable exception;
    private boolean hasOwnException;
    private volatile @Nullable Ending ending;
    private int status;
    private int slotHolders;
    private @Nullable RunningCalls running;

    CallCompletion(ExpressionRoot root, List<RuleClaim> claims, List<Decision> decisions) {
        this.root = root;
        this.claims = claims;
        this.decisions = decisions;
        finalCosts = new long[claims.size()];
        Arrays.fill(finalCosts, OPEN);
    }

    /**
     * Says that the call is a method's, before any other thread knows of it.
     *
     * @param isAllTheWork false for a handler, whose work may go on while its response is streamed
     */
    public void methodStarted(boolean isAllTheWork) {
        methodRuns = true;
        endsWithMethod = isAllTheWork;
    }

    /** Says that a decision covers only part of its estimate, and that another charge has the rest. */
    public void chargedOnTop(Decision decision, Decision rest) {
        update(() -> {
            chargesOnTop = new HashMap<>(chargesOnTop);
            chargesOnTop.put(decision, rest);
        });
    }

    /** If the method was all the work, or has failed, expressions see its own exception and not the request's. */
    public void methodEnded(@Nullable Object returned, @Nullable Throwable thrown, boolean isAllTheWork) {
        update(() -> {
            methodRuns = false;
            endsWithMethod |= isAllTheWork;
            result = returned;
            hasOwnException = isAllTheWork;
            exception = hasOwnException ? thrown : exception;
        });
    }

    /** A stream's result is the last element that it has emitted. */
    public void methodEmitted(Object element) {
        result = element;
    }

    /** Ends a method whose subscriber has cancelled, or that a shutdown has cut off. */
    public void methodCancelled(boolean endsTheCall) {
        update(() -> {
            methodRuns = false;
            if (endsTheCall) {
                end(Ending.DISCONNECTED, 200, null);
            }
        });
    }

    /** The end of the response, or of a call that has none. Only the first one counts. */
    public void complete(Ending how, int finalStatus, @Nullable Throwable thrown) {
        update(() -> end(how, finalStatus, thrown));
    }

    /** Keeps the slots for work that outlives the response, but not for ever. Call it before {@link #complete}. */
    public void holdSlotsFor(CompletableFuture<?> work) {
        if (holdsSlots()) {
            holdSlotsUntil(requireNonNull(running).endOrExpiryOf(work));
        }
    }

    /** Keeps the slots for as long as it takes. Call it before {@link #complete}. */
    @SuppressWarnings("FutureReturnValueIgnored") // only the end matters
    public void holdSlotsUntil(CompletableFuture<?> end) {
        update(() -> slotHolders++);
        end.whenComplete((value, thrown) -> update(() -> slotHolders--));
    }

    public boolean holdsSlots() {
        return Lists.any(claims, claim -> claim.rule().holdsSlots());
    }

    /** Whether the end of the response has nothing left to do, so that a long one need not keep this call. */
    public boolean isDone() {
        return IntStream.range(0, claims.size()).noneMatch(i -> finalCosts[i] == OPEN);
    }

    /** Whether the method has thrown. Only the thread that has reported its end may ask. */
    public boolean hasFailed() {
        return exception != null;
    }

    public boolean endsWithMethod() {
        return endsWithMethod;
    }

    boolean waitsForResponse() {
        return !endsWithMethod && ending == null;
    }

    boolean settles() {
        return Lists.any(claims, claim -> claim.rule().settles());
    }

    /** Must be set before any other thread knows of the call. */
    void trackedBy(RunningCalls calls) {
        running = calls;
    }

    /** For a call that has outlived its request, which the server may already have reused. */
    public void forgetRequest() {
        update(root::forgetRequest);
    }

    private void end(Ending how, int finalStatus, @Nullable Throwable thrown) {
        if (ending == null) {
            ending = how;
            status = finalStatus;
            exception = hasOwnException ? exception : thrown;
        }
    }

    private void update(Runnable change) {
        lock.lock();
        try {
            change.run();
            root.setResult(ending == null ? 200 : status, result, exception);
            for (int i = 0; i < claims.size(); i++) {
                if (finalCosts[i] == OPEN && isReady(claims.get(i).rule())) {
                    finalCosts[i] = claims.get(i)
                            .rule()
                            .finalCost(root, claims.get(i).cost(), ending == null ? Ending.FINISHED : ending);
                    settle(decisions.get(i));
                }
            }
            if (ending != null && methodRuns) {
                root.forgetRequest();
            }
            if (running != null && settles() && isDone()) {
                running.remove(this);
            }
        } finally {
            lock.unlock();
        }
    }

    private boolean isReady(Rule rule) {
        if (slotHolders > 0 && rule.holdsSlots()) {
            return false;
        }
        if (methodRuns) {
            return ending != null && !rule.usesResult() && !(endsWithMethod && rule.holdsSlots());
        }
        // An exception may come from a disconnect, which only the request can tell.
        boolean needsResponse = rule.settles() && (exception != null || !rule.settlesWithMethod());
        return ending != null || (endsWithMethod && !needsResponse);
    }

    /** Rules on the same policy and key share a decision, which is settled at their sum once all of them are complete. */
    private void settle(Decision decision) {
        long sum = 0;
        for (int i = 0; i < claims.size(); i++) {
            if (decisions.get(i).equals(decision)) {
                if (finalCosts[i] == OPEN) {
                    return;
                }
                sum += Math.min(finalCosts[i], Long.MAX_VALUE - sum);
            }
        }
        Decision onTop = chargesOnTop.get(decision);
        if (onTop != null) {
            onTop.settle(Math.max(0, sum - decision.cost()));
            sum = Math.min(sum, decision.cost());
        }
        decision.settle(sum);
    }
}
