package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.backend.Adjustment;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.backend.SplitRequiredException;
import dev.ratelimit.core.internal.distributed.cache.CachedCounter;
import dev.ratelimit.core.internal.distributed.cache.CounterUpdater;
import dev.ratelimit.core.internal.distributed.cache.Receipts;
import dev.ratelimit.core.internal.distributed.health.BackendConnection;
import dev.ratelimit.core.internal.distributed.health.BackendFailure;
import dev.ratelimit.core.internal.distributed.health.CallGroup;
import dev.ratelimit.core.internal.distributed.health.ReplyHandler;
import dev.ratelimit.core.internal.distributed.lease.Lease;
import dev.ratelimit.core.internal.distributed.lease.LeaseKeeper;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Has the backend decide requests that are all in one shard. */
final class BackendDecider {

    private final CounterCacheManager<CachedCounter> caches;
    private final BackendConnection connection;
    private final CounterUpdater updater;
    private final Receipts receipts;
    private final LeaseKeeper leases;

    BackendDecider(
            CounterCacheManager<CachedCounter> caches,
            BackendConnection connection,
            CounterUpdater updater,
            Receipts receipts,
            LeaseKeeper leases) {
        this.caches = caches;
        this.connection = connection;
        this.updater = updater;
        this.receipts = receipts;
        this.leases = leases;
    }

    /** Has an acquire share the call of an equal one that is waiting to be sent. Returns null if there is none. */
    @Nullable
    CompletableFuture<List<Outcome>> tryJoin(CounterRequest request) {
        if (!mayShareCall(request)) {
            return null;
        }
        CachedCounter counter = caches.entry(request.limit(), request.key());
        CallGroup<List<Outcome>> group = counter.groupToJoin();
        return group == null || connection.isDown(counter.key) ? null : group.tryJoin(request, connection.deadline());
    }

    /** A tolerant request is better off with the cached counter, and each concurrent call needs a lease of its own. */
    private static boolean mayShareCall(CounterRequest request) {
        return request.limit().tolerance() == 0 && !request.limit().isConcurrency();
    }

    /**
     * Decides the requests by the deadline.
     *
     * @param otherwise gets the {@link BackendFailure} or {@link SplitRequiredException} if the backend gives no decision
     */
    CompletableFuture<List<Outcome>> decide(
            int shard, Operation operation, List<CounterRequest> requests, long deadline, Recovery otherwise) {
        return decide(shard, operation, requests, deadline, otherwise, operation != Operation.CHARGE);
    }

    /** Round trips can overtake each other, so a decision that must see earlier settlements waits for them, once. */
    private CompletableFuture<List<Outcome>> decide(
            int shard,
            Operation operation,
            List<CounterRequest> requests,
            long deadline,
            Recovery otherwise,
            boolean awaitsSettlements) {
        CallGroup<List<Outcome>> group =
                operation == Operation.ACQUIRE && requests.size() == 1 && mayShareCall(requests.get(0))
                        ? new CallGroup<>(requests.get(0))
                        : null;
        CompletableFuture<?> settlements = null;
        List<Command.Step> steps = new ArrayList<>(requests.size());
        List<CachedCounter> counters = new ArrayList<>(requests.size());
        for (CounterRequest request : requests) {
            CachedCounter counter = caches.lock(request.limit(), request.key());
            boolean staysOnFallback = updater.staysOnFallback(counter, request.limit());
            List<Adjustment> reports = staysOnFallback ? List.of() : updater.reportsOf(counter);
            CompletableFuture<?> inFlight = awaitsSettlements ? counter.settlementsInFlight() : null;
            // Whoever joined an earlier group from now on would overtake this command.
            counter.group = reports.isEmpty() && inFlight == null && !staysOnFallback ? group : null;
            counter.unlock();
            if (inFlight != null) {
                settlements = settlements == null ? inFlight : CompletableFuture.allOf(settlements, inFlight);
            }
            if (staysOnFallback) {
                // The backend is up, so it must still decide the other requests.
                return otherwise.after(
                        requests.size() > 1
                                ? new SplitRequiredException()
                                : new BackendFailure("the usage from an outage is not all written back", null, null));
            }
            steps.add(new Command.Step(request, counter.key, reports));
            counters.add(counter);
        }
        if (settlements != null) {
            return settlements.thenCompose(settled -> decide(shard, operation, requests, deadline, otherwise, false));
        }
        Map<Integer, Lease> requested = requestLeases(operation, steps);
        Command command = new Command(operation, steps);
        return connection.send(shard, command, deadline, new ReplyHandler<>() {
            @Override
            public @Nullable CallGroup<List<Outcome>> group() {
                return group;
            }

            @Override
            public List<Outcome> onReply(Reply reply) {
                forget(group, counters.get(0));
                updater.update(command, counters, reply);
                return outcomesOf(reply, operation, requests, requested);
            }

            @Override
            public CompletableFuture<List<Outcome>> onFailure(RuntimeException failure) {
                forget(group, counters.get(0));
                updater.update(command, counters, null);
                if (!requested.isEmpty()) {
                    leases.abandon(List.copyOf(requested.values()), failure);
                }
                return otherwise.after(failure);
            }
        });
    }

    /** This only frees memory. Without the lock it may drop a newer group too, whose callers then start another. */
    @SuppressWarnings("ReferenceEquality") // a group has no other identity
    private static void forget(@Nullable CallGroup<?> ended, CachedCounter counter) {
        if (ended != null && counter.group == ended) {
            counter.group = null;
        }
    }

    private List<Outcome> outcomesOf(
            Reply reply, Operation operation, List<CounterRequest> requests, Map<Integer, Lease> requested) {
        if (requests.size() == 1 && requested.isEmpty()) {
            return List.of(reply.outcome(0, operation, requests.get(0), receipts.ofBackendCharge));
        }
        List<Outcome> outcomes = new ArrayList<>(requests.size());
        for (int i = 0; i < requests.size(); i++) {
            Outcome outcome = reply.outcome(i, operation, requests.get(i), receipts.ofBackendCharge);
            Lease lease = requested.get(i);
            outcomes.add(lease != null && outcome.charged() > 0 ? start(lease, requests.get(i), outcome) : outcome);
        }
        return outcomes;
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

    @FunctionalInterface
    interface Recovery {
        CompletableFuture<List<Outcome>> after(RuntimeException failure);
    }
}
