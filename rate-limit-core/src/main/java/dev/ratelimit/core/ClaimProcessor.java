package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import dev.ratelimit.core.internal.support.Futures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Takes claims to the store and makes decisions of its outcomes, for the blocking and the asynchronous API. */
final class ClaimProcessor {

    private final Store store;
    private volatile Consumer<Decision> listeners = decision -> {};

    ClaimProcessor(Store store) {
        this.store = store;
    }

    synchronized void addListener(Consumer<Decision> listener) {
        listeners = listeners.andThen(listener);
    }

    /** The commonest call, which needs no list and no merging. */
    Decision acquire(Policy policy, Limit limit, String key, long cost) {
        Outcome outcome = policy.unlimited() ? Outcome.UNLIMITED : store.acquire(limit, key, cost);
        Decision decision = new Decision(policy, limit, key, outcome, outcome.fits() || limit.shadow());
        listeners.accept(decision);
        return decision;
    }

    /** Runs an operation and waits for it. Listeners hear only of decisions on requests. */
    List<Decision> execute(Operation operation, List<Claim> claims) {
        MergedClaims merged = new MergedClaims(claims);
        List<Outcome> outcomes = Futures.await(merged.execute(operation, store));
        return merged.decisions(outcomes, operation == Operation.ACQUIRE ? listeners : decision -> {});
    }

    /**
     * Acquires without waiting, and lets {@code finish} complete the caller's future with the decisions. If that future
     * fails or is cancelled, the caller will never use what was charged, so it is refunded.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // the caller's future gets every result and failure
    <T> CompletableFuture<T> acquireAsync(List<Claim> claims, BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        MergedClaims merged = new MergedClaims(claims);
        CompletableFuture<T> result = new CompletableFuture<>();
        CompletableFuture<List<Outcome>> stored = merged.execute(Operation.ACQUIRE, store);
        Executor executor = stored.isDone() ? Runnable::run : ContinuationExecutor.INSTANCE;
        stored.whenCompleteAsync(
                (outcomes, failure) -> {
                    if (failure != null) {
                        result.completeExceptionally(Futures.unwrap(failure));
                        return;
                    }
                    try {
                        List<Decision> decisions = merged.decisions(outcomes, listeners);
                        result.whenComplete((value, abandoned) -> {
                            if (abandoned != null) {
                                decisions.forEach(Decision::refund);
                            }
                        });
                        finish.accept(decisions, result);
                    } catch (Throwable fromListener) {
                        result.completeExceptionally(fromListener);
                    }
                },
                executor);
        return result;
    }
}
