package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Has Redis decide requests that are all in one shard. */
final class BackendDecider {

    private final CounterCacheManager<CachedCounter> caches;
    private final CounterUpdater updater;
    private final Receipts receipts;

    BackendDecider(CounterCacheManager<CachedCounter> caches, CounterUpdater updater, Receipts receipts) {
        this.caches = caches;
        this.updater = updater;
        this.receipts = receipts;
    }

    /** The future fails with a {@link BackendFailure} if Redis cannot be asked, or has not answered by the deadline. */
    CompletableFuture<List<Outcome>> decide(
            int shard, Operation operation, List<CounterRequest> requests, long deadline) {
        return decide(shard, operation, requests, deadline, operation != Operation.CHARGE);
    }

    /** Round trips can overtake each other, so a decision that must see earlier settlements waits for them, once. */
    private CompletableFuture<List<Outcome>> decide(
            int shard, Operation operation, List<CounterRequest> requests, long deadline, boolean awaitsSettlements) {
        CompletableFuture<?> settlements = null;
        List<Command.Step> steps = new ArrayList<>(requests.size());
        List<CachedCounter> counters = new ArrayList<>(requests.size());
        for (CounterRequest request : requests) {
            CachedCounter counter = caches.lock(request.limit(), request.key());
            boolean staysOnFallback = updater.staysOnFallback(counter, request.limit());
            List<Adjustment> reports = staysOnFallback ? List.of() : updater.reportsOf(counter);
            CompletableFuture<?> inFlight = awaitsSettlements ? counter.settlementsInFlight() : null;
            counter.unlock();
            if (inFlight != null) {
                settlements = settlements == null ? inFlight : CompletableFuture.allOf(settlements, inFlight);
            }
            if (staysOnFallback) {
                // Redis is up, so it must still decide the other requests.
                return failedFuture(
                        requests.size() > 1
                                ? new SplitRequiredException()
                                : new BackendFailure("Redis still lacks usage from an outage", null, null));
            }
            steps.add(new Command.Step(request, counter.key, reports));
            counters.add(counter);
        }
        if (settlements != null) {
            return settlements.thenCompose(settled -> decide(shard, operation, requests, deadline, false));
        }
        return updater.send(shard, new Command(operation, steps), counters, deadline)
                .thenApply(reply -> {
                    List<Outcome> outcomes = new ArrayList<>(requests.size());
                    for (int i = 0; i < requests.size(); i++) {
                        outcomes.add(reply.outcome(i, operation, requests.get(i), receipts.ofBackendCharge));
                    }
                    return outcomes;
                });
    }
}
