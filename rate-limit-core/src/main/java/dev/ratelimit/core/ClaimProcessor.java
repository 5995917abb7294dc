package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Takes claims to the store and makes decisions of its outcomes, for the blocking and the asynchronous API. */
final class ClaimProcessor {

    private final Store store;
    private final ClaimResolver resolver;
    private final BanCounter bans;
    private volatile Consumer<Decision> listeners = decision -> {};

    ClaimProcessor(Store store, ClaimResolver resolver, BanCounter bans) {
        this.store = store;
        this.resolver = resolver;
        this.bans = bans;
    }

    synchronized void addListener(Consumer<Decision> listener) {
        listeners = listeners.andThen(listener);
    }

    /** The commonest call, which needs no list and no merging. */
    Decision acquire(PolicyLimits limits, String key, long cost, boolean waits) {
        if (!limits.isSameForAllKeys()) {
            return acquire(Futures.await(resolver.resolve(new Claim(limits, key, cost, waits), Operation.ACQUIRE)));
        }
        Limit limit = waits ? limits.limit : limits.limitWithoutWaiting;
        Outcome outcome = limits.policy.unlimited() ? Outcome.UNLIMITED : store.acquire(limit, key, cost);
        Decision decision = new Decision(limits.policy, limit, key, outcome, outcome.fits() || limit.shadow());
        listeners.accept(decision);
        return decision;
    }

    private Decision acquire(ResolvedClaim claim) {
        CounterRequest request = claim.request();
        Outcome outcome =
                claim.known() != null ? claim.known() : store.acquire(request.limit(), request.key(), request.cost());
        Decision decision =
                claim.decision(outcome, outcome.fits() || request.limit().shadow());
        decided(claim, decision);
        return decision;
    }

    private void decided(ResolvedClaim claim, Decision decision) {
        if (claim.bannable() && claim.known() == null && decision.violated()) {
            bans.count(decision);
        }
        listeners.accept(decision);
    }

    /** Runs an operation and waits for it. Listeners hear only of decisions on requests. */
    List<Decision> execute(Operation operation, List<Claim> claims) {
        MergedClaims merged = Futures.await(resolve(operation, claims));
        List<Outcome> outcomes = Futures.await(merged.execute(operation, store));
        return merged.decisions(outcomes, operation == Operation.ACQUIRE ? this::decided : (claim, decision) -> {});
    }

    private CompletableFuture<MergedClaims> resolve(Operation operation, List<Claim> claims) {
        if (claims.size() == 1) {
            return resolver.resolve(claims.get(0), operation).thenApply(claim -> new MergedClaims(List.of(claim)));
        }
        List<CompletableFuture<ResolvedClaim>> resolving = new ArrayList<>(claims.size());
        claims.forEach(claim -> resolving.add(resolver.resolve(claim, operation)));
        return Futures.allOf(resolving).thenApply(done -> {
            List<ResolvedClaim> resolved = new ArrayList<>(claims.size());
            resolving.forEach(claim -> resolved.add(claim.join()));
            return new MergedClaims(resolved);
        });
    }

    /**
     * Acquires without waiting, and lets {@code finish} complete the caller's future with the decisions. If that future
     * fails or is cancelled, the caller will never use what was charged, so it is refunded.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // the caller's future gets every result and failure
    <T> CompletableFuture<T> acquireAsync(
            List<Claim> claims, Executor continuations, BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        CompletableFuture<MergedClaims> merged = resolve(Operation.ACQUIRE, claims);
        CompletableFuture<T> result = new CompletableFuture<>();
        // Each stage of a future costs about as much as a local decision, so those that can be are left out.
        CompletableFuture<List<Outcome>> stored = merged.isDone()
                ? merged.join().execute(Operation.ACQUIRE, store)
                : merged.thenCompose(resolved -> resolved.execute(Operation.ACQUIRE, store));
        Executor executor = stored.isDone() ? Runnable::run : continuations;
        stored.whenComplete((outcomes, failure) -> {
            try {
                executor.execute(
                        failure == null
                                ? () -> complete(result, merged.join(), outcomes, finish)
                                : () -> result.completeExceptionally(Futures.unwrap(failure)));
            } catch (RejectedExecutionException full) {
                result.completeExceptionally(full);
            }
        });
        return result;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only refunds
    private <T> void complete(
            CompletableFuture<T> result,
            MergedClaims merged,
            List<Outcome> outcomes,
            BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        try {
            List<Decision> decisions = merged.decisions(outcomes, this::decided);
            finish.accept(decisions, result);
            if (!result.isDone() || result.isCompletedExceptionally()) {
                result.whenComplete((value, abandoned) -> {
                    if (abandoned != null) {
                        decisions.forEach(Decision::refund);
                    }
                });
            }
        } catch (Throwable fromListener) {
            result.completeExceptionally(fromListener);
        }
    }
}
