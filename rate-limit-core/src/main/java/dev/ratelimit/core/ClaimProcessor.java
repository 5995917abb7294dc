package dev.ratelimit.core;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import dev.ratelimit.core.internal.support.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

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
            return acquireUnderOwnLimit(limits, key, cost, waits);
        }
        Limit limit = limits.limit(waits);
        Outcome outcome = limits.policy.unlimited() ? Outcome.UNLIMITED : store.acquire(limit, key, cost);
        return decided(new Decision(limits.policy, limit, key, outcome, outcome.fits() || limit.shadow()), false);
    }

    private Decision acquireUnderOwnLimit(PolicyLimits planned, String key, long cost, boolean waits) {
        KeyLimit known = resolver.remembered(planned, key);
        if (known != null && known.isCounted()) {
            Limit limit = known.applied().limit(waits);
            Outcome outcome = store.acquireBefore(Math.min(known.changesAt(), known.refreshAt()), limit, key, cost);
            if (outcome != null) {
                return decided(
                        new Decision(known.applied().policy, limit, key, outcome, outcome.fits() || limit.shadow()),
                        waits && known.isBannable());
            }
        }
        return acquire(new Claim(planned, key, cost, waits));
    }

    private Decision acquire(Claim unresolved) {
        ResolvedClaim claim = resolver.resolveIfKnown(unresolved, Operation.ACQUIRE);
        if (claim == null) {
            claim = Futures.await(resolver.lookUp(unresolved, Operation.ACQUIRE));
        }
        CounterRequest request = claim.request();
        return decideAlone(
                claim,
                claim.known() != null ? claim.known() : store.acquire(request.limit(), request.key(), request.cost()));
    }

    private Decision decideAlone(ResolvedClaim claim, Outcome outcome) {
        Decision decision = claim.decision(
                outcome, outcome.fits() || claim.request().limit().shadow());
        decided(claim, decision);
        return decision;
    }

    private void decided(ResolvedClaim claim, Decision decision) {
        decided(decision, claim.bannable() && claim.known() == null);
    }

    private Decision decided(Decision decision, boolean bannable) {
        if (bannable && decision.violated()) {
            bans.count(decision);
        }
        listeners.accept(decision);
        return decision;
    }

    /** Runs an operation and waits for it. Listeners hear only of decisions on requests. */
    List<Decision> execute(Operation operation, List<Claim> claims) {
        MergedClaims merged = Futures.await(resolve(operation, claims));
        List<Outcome> outcomes = Futures.await(merged.execute(operation, store));
        return merged.decisions(outcomes, operation == Operation.ACQUIRE ? this::decided : (claim, decision) -> {});
    }

    private CompletableFuture<MergedClaims> resolve(Operation operation, List<Claim> claims) {
        List<ResolvedClaim> known = new ArrayList<>(claims.size());
        for (Claim claim : claims) {
            ResolvedClaim resolved = resolver.resolveIfKnown(claim, operation);
            if (resolved == null) {
                List<CompletableFuture<ResolvedClaim>> resolving = claims.stream()
                        .map(each -> resolver.resolve(each, operation))
                        .toList();
                return Futures.allOf(resolving)
                        .thenApply(done -> new MergedClaims(
                                resolving.stream().map(CompletableFuture::join).toList()));
            }
            known.add(resolved);
        }
        return completedFuture(new MergedClaims(known));
    }

    /**
     * Acquires without waiting, and lets {@code finish} complete the caller's future with the decisions. If that future
     * fails or is cancelled, the caller will never use what was charged, so it is refunded.
     */
    <T> CompletableFuture<T> acquireAsync(
            List<Claim> claims, Executor continuations, BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        ResolvedClaim only = claims.size() == 1 ? resolver.resolveIfKnown(claims.get(0), Operation.ACQUIRE) : null;
        if (only != null && only.known() == null) {
            return whenStored(
                    store.execute(Operation.ACQUIRE, List.of(only.request())),
                    continuations,
                    outcomes -> List.of(decideAlone(only, outcomes.get(0))),
                    finish);
        }
        CompletableFuture<MergedClaims> merged = resolve(Operation.ACQUIRE, claims);
        return whenStored(
                merged.thenCompose(resolved -> resolved.execute(Operation.ACQUIRE, store)),
                continuations,
                outcomes -> merged.join().decisions(outcomes, this::decided),
                finish);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the caller's future gets every result and failure
    private static <T> CompletableFuture<T> whenStored(
            CompletableFuture<List<Outcome>> stored,
            Executor continuations,
            Function<List<Outcome>, List<Decision>> decide,
            BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        CompletableFuture<T> result = new CompletableFuture<>();
        Executor executor = stored.isDone() ? Runnable::run : continuations;
        stored.whenComplete((outcomes, failure) -> {
            try {
                executor.execute(
                        failure == null
                                ? () -> complete(result, outcomes, decide, finish)
                                : () -> result.completeExceptionally(Futures.unwrap(failure)));
            } catch (RejectedExecutionException full) {
                ContinuationExecutor.INSTANCE.execute(() -> reject(result, outcomes, decide, full));
            }
        });
        return result;
    }

    /** The refund comes first, so that a caller who tries again finds it. The outcomes are null if the store has failed. */
    @SuppressWarnings("FutureReturnValueIgnored") // a refund never fails
    private static void reject(
            CompletableFuture<?> result,
            @Nullable List<Outcome> outcomes,
            Function<List<Outcome>, List<Decision>> decide,
            RejectedExecutionException full) {
        try {
            if (outcomes != null) {
                decide.apply(outcomes).forEach(Decision::refund);
            }
        } finally {
            result.completeExceptionally(full);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // it only refunds
    private static <T> void complete(
            CompletableFuture<T> result,
            List<Outcome> outcomes,
            Function<List<Outcome>, List<Decision>> decide,
            BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        try {
            List<Decision> decisions = decide.apply(outcomes);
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
