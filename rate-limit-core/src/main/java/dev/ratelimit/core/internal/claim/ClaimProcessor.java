package dev.ratelimit.core.internal.claim;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.internal.ApiAccess;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.ban.BanCounter;
import dev.ratelimit.core.internal.quota.KeyLimit;
import dev.ratelimit.core.internal.quota.KeyLimitResolver;
import dev.ratelimit.core.internal.quota.PolicyLimits;
import dev.ratelimit.core.internal.store.CounterEntry;
import dev.ratelimit.core.internal.store.LocalStore;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.Micros;
import dev.ratelimit.core.internal.threshold.Thresholds;
import dev.ratelimit.core.internal.threshold.WatchedKey;
import dev.ratelimit.core.internal.usage.UsageRecords;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes claims to the store and makes decisions of its outcomes. Every call goes the same way: resolve, merge, execute,
 * decide and report. One claim whose limit is known has a fast path in each API, unless its policy keeps usage.
 */
public final class ClaimProcessor {

    private final ApiAccess api;
    private final KeyLimitResolver keyLimits;
    private final BanCounter bans;
    private final Thresholds thresholds;
    private final CancelledCalls cancelled = new CancelledCalls();
    private volatile Consumer<Decision> listeners = decision -> {};

    public ClaimProcessor(ApiAccess api, KeyLimitResolver keyLimits, BanCounter bans, Thresholds thresholds) {
        this.api = api;
        this.keyLimits = keyLimits;
        this.bans = bans;
        this.thresholds = thresholds;
    }

    public synchronized void addListener(Consumer<Decision> listener) {
        listeners = listeners.andThen(listener);
    }

    /**
     * The fast path of the blocking API. Measured in one process, it halves the time of a decision, since it needs no list
     * and no future.
     */
    public Decision acquire(PolicyLimits planned, String key, long cost, boolean waits) {
        boolean direct = mayGoDirectly(planned);
        if (direct && planned.isSameForAllKeys()) {
            Limit limit = planned.limit(waits);
            Outcome outcome = planned.policy.unlimited() ? Outcome.UNLIMITED : planned.store.acquire(limit, key, cost);
            return report(decisionOf(planned, limit, key, cost, outcome, planned.notifies), false);
        }
        Decision decision = direct ? acquireIfRemembered(planned, key, cost, waits) : null;
        return decision != null
                ? decision
                : execute(Operation.ACQUIRE, List.of(new PlannedClaim(planned, key, cost, waits, false)))
                        .get(0);
    }

    private @Nullable Decision acquireIfRemembered(PolicyLimits planned, String key, long cost, boolean waits) {
        // Both lookups wait for memory. They wait together only if the counter's does not depend on the limit's.
        CounterEntry entry = planned.store instanceof LocalStore local ? local.find(planned.limit(waits), key) : null;
        KeyLimit known = keyLimits.remembered(planned, key);
        if (known == null || !known.isKnown()) {
            return null;
        }
        Limit limit = known.applied().limit(waits);
        Outcome outcome = acquireIfItHolds(known, entry, limit, key, cost);
        if (outcome == null) {
            return null;
        }
        boolean bannable = waits && known.isBannable() && known.isCounted();
        boolean notifies = known.notifies() && known.isCounted();
        return report(decisionOf(known.applied(), limit, key, cost, outcome, notifies), bannable);
    }

    private boolean mayGoDirectly(PolicyLimits planned) {
        return cancelled.isEmpty() && planned.usage == null;
    }

    private @Nullable Outcome acquireIfItHolds(
            KeyLimit known, @Nullable CounterEntry entry, Limit limit, String key, long cost) {
        Store store = known.applied().store;
        if (known.isCounted() && store instanceof LocalStore local) {
            return local.acquireBefore(Math.min(known.changesAt(), known.refreshAt()), entry, limit, key, cost);
        }
        long now = known.now();
        if (!keyLimits.holds(known, now)) {
            return null;
        }
        return known.isCounted() ? store.acquire(limit, key, cost) : known.outcomeWithoutCounter(now, limit, cost);
    }

    private Decision decisionOf(
            PolicyLimits applied, Limit limit, String key, long cost, Outcome outcome, boolean notifies) {
        Outcome told = notifies
                ? thresholds.watch(new WatchedKey(applied.store, applied.policy, limit, key), cost, outcome, false)
                : outcome;
        return api.decision(applied.policy, limit, key, cost, told, outcome.fits() || limit.shadow());
    }

    /** Runs an operation and waits for it. Listeners hear only of decisions on requests. */
    public List<Decision> execute(Operation operation, List<PlannedClaim> claims) {
        return execute(operation, claims, operation == Operation.ACQUIRE ? this::report : (claim, decision) -> {});
    }

    /** One try of a caller that waits until it is admitted. Only the last try is a decision on its request. */
    public List<Decision> acquireQueued(List<PlannedClaim> claims, Duration waited) {
        return execute(Operation.ACQUIRE, claims, (claim, decision) -> {
            if (decision.allowed()) {
                listeners.accept(api.with(decision, outcome -> outcome.delayedBy(Micros.of(waited))));
            }
        });
    }

    private List<Decision> execute(
            Operation operation, List<PlannedClaim> claims, BiConsumer<ResolvedClaim, Decision> reporter) {
        MergedClaims merged = Futures.await(resolve(operation, claims));
        List<Decision> decisions =
                merged.decisions(operation, Futures.await(merged.execute(operation)), api, thresholds);
        merged.forEach(decisions, reporter);
        return decisions;
    }

    /** Acquires without waiting, and lets {@code finish} complete the caller's future with the decisions. */
    @SuppressWarnings("FutureReturnValueIgnored") // the caller's future gets every result and failure
    public <T> CompletableFuture<T> acquireAsync(
            List<PlannedClaim> claims,
            Executor continuations,
            BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        AsyncAcquire<T> call = new AsyncAcquire<>(claims, cancelled, continuations, finish);
        ResolvedClaim only = claims.size() == 1 && mayGoDirectly(claims.get(0).limits())
                ? resolveIfKnown(Operation.ACQUIRE, claims.get(0))
                : null;
        if (only != null && only.known() == null) {
            acquireAsync(only, call);
            return call.result;
        }
        resolve(Operation.ACQUIRE, claims)
                .thenAccept(merged -> {
                    if (!call.result.isDone()) {
                        call.follow(
                                merged.execute(Operation.ACQUIRE),
                                outcomes -> merged.decisions(Operation.ACQUIRE, outcomes, api, thresholds),
                                decisions -> merged.forEach(decisions, this::report));
                    }
                })
                .exceptionally(call::fail);
        return call.result;
    }

    /** The fast path of the asynchronous API. Measured in one process, it saves a quarter of the time and of the garbage. */
    private void acquireAsync(ResolvedClaim only, AsyncAcquire<?> call) {
        call.follow(
                only.applied().store.execute(Operation.ACQUIRE, List.of(only.request())),
                outcomes -> {
                    Outcome outcome = outcomes.get(0);
                    return List.of(only.decision(
                            api,
                            thresholds,
                            outcome,
                            outcome.fits() || only.policy().shadow()));
                },
                decisions -> report(only, decisions.get(0)));
    }

    /** The future is complete unless a quota resolver has to be asked, or a refund or a backlog of usage must come first. */
    private CompletableFuture<MergedClaims> resolve(Operation operation, List<PlannedClaim> claims) {
        ResolvedClaim[] resolved = new ResolvedClaim[claims.size()];
        CompletableFuture<?> awaited = cancelled.isEmpty() ? null : cancelled.refunds(claims);
        for (int i = 0; i < resolved.length; i++) {
            UsageRecords usage = claims.get(i).limits().usage;
            CompletableFuture<?> backlog = usage == null ? null : usage.backlog();
            if (backlog != null) {
                awaited = awaited == null ? backlog : CompletableFuture.allOf(awaited, backlog);
            }
            ResolvedClaim known = resolveIfKnown(operation, claims.get(i));
            if (known != null) {
                resolved[i] = known;
            } else {
                int index = i;
                CompletableFuture<?> found =
                        lookUp(operation, claims.get(i)).thenAccept(claim -> resolved[index] = claim);
                awaited = awaited == null ? found : CompletableFuture.allOf(awaited, found);
            }
        }
        return awaited == null
                ? completedFuture(new MergedClaims(resolved))
                : awaited.thenApply(done -> new MergedClaims(resolved));
    }

    /** Returns null unless the limit is the same for all keys, or is remembered for this one. */
    private @Nullable ResolvedClaim resolveIfKnown(Operation operation, PlannedClaim claim) {
        if (claim.limits().isSameForAllKeys()) {
            return ResolvedClaim.of(claim, operation);
        }
        KeyLimit known = operation == Operation.CHARGE ? null : keyLimits.remembered(claim.limits(), claim.key());
        if (known == null) {
            return null;
        }
        long now = known.now();
        return keyLimits.holds(known, now) ? ResolvedClaim.of(claim, operation, known, now) : null;
    }

    private CompletableFuture<ResolvedClaim> lookUp(Operation operation, PlannedClaim claim) {
        long now = claim.limits().store.directives().now();
        return keyLimits
                .lookUp(claim.limits(), claim.key(), operation, now)
                .thenApply(found -> ResolvedClaim.of(claim, operation, found, now));
    }

    private void report(ResolvedClaim claim, Decision decision) {
        report(decision, claim.bannable());
    }

    private Decision report(Decision decision, boolean bannable) {
        if (bannable && decision.violated()) {
            bans.count(decision);
        }
        listeners.accept(decision);
        return decision;
    }
}
