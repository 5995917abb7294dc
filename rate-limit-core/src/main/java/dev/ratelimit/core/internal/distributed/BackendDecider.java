package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Has Redis decide requests that are all in one shard. */
final class BackendDecider {

    private final CounterCacheManager<CachedCounter> caches;
    private final CounterUpdater updater;
    private final Receipts receipts;
    private final LeaseKeeper leases;

    BackendDecider(
            CounterCacheManager<CachedCounter> caches, CounterUpdater updater, Receipts receipts, LeaseKeeper leases) {
        this.caches = caches;
        this.updater = updater;
        this.receipts = receipts;
        this.leases = leases;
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
        Map<Integer, Lease> requested = requestLeases(operation, steps);
        CompletableFuture<Reply> sent = updater.send(shard, new Command(operation, steps), counters, deadline);
        if (!requested.isEmpty()) {
            sent = sent.whenComplete((reply, failure) -> {
                if (failure != null) {
                    leases.abandon(List.copyOf(requested.values()), failure);
                }
            });
        }
        return sent.thenApply(reply -> {
            List<Outcome> outcomes = new ArrayList<>(requests.size());
            for (int i = 0; i < requests.size(); i++) {
                Outcome outcome = reply.outcome(i, operation, requests.get(i), receipts.ofBackendCharge);
                Lease lease = requested.get(i);
                outcomes.add(lease != null && outcome.charged() > 0 ? start(lease, requests.get(i), outcome) : outcome);
            }
            return outcomes;
        });
    }

    /** Gives a lease to each step that asks for concurrency slots, and returns them by the index of their step. */
    private Map<Integer, Lease> requestLeases(Operation operation, List<Command.Step> steps) {
        Map<Integer, Lease> requested = Map.of();
        for (int i = 0; i < steps.size() && operation != Operation.PEEK; i++) {
            Command.Step step = steps.get(i);
            if (step.request().limit().isConcurrency() && step.request().cost() > 0) {
                Lease lease = leases.newLease(step.request(), step.key());
                steps.set(i, new Command.Step(step.request(), step.key(), List.of(leases.request(lease))));
                requested = new HashMap<>(requested);
                requested.put(i, lease);
            }
        }
        return requested;
    }

    private Outcome start(Lease lease, CounterRequest request, Outcome outcome) {
        CachedCounter counter = caches.lock(request.limit(), request.key());
        counter.state.add(request.limit(), outcome.now(), request.cost());
        counter.unlock();
        return leases.start(lease, counter, outcome);
    }
}
