package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import java.util.List;
import java.util.Optional;

/** Decides on the cached counters alone where that is safe: within the tolerance, or to repeat a refusal from Redis. */
final class CachedDecider {

    private final CounterCacheManager<CachedCounter> caches;
    private final BackendConnection connection;
    private final FlushQueue queue;
    private final Receipts receipts;

    CachedDecider(
            CounterCacheManager<CachedCounter> caches,
            BackendConnection connection,
            FlushQueue queue,
            Receipts receipts) {
        this.caches = caches;
        this.connection = connection;
        this.queue = queue;
        this.receipts = receipts;
    }

    /**
     * Acquires all the requests or none. If any one of them needs Redis, this decides nothing, so that Redis can decide
     * them all together.
     */
    Optional<List<Outcome>> tryAcquire(List<CounterRequest> requests) {
        return caches.withLocked(requests, counters -> tryAcquire(requests, counters));
    }

    private Optional<List<Outcome>> tryAcquire(List<CounterRequest> requests, List<CachedCounter> counters) {
        long[] now = new long[counters.size()];
        boolean admitted = true;
        boolean refused = false;
        boolean fresh = true;
        for (int i = 0; i < now.length; i++) {
            CounterRequest request = requests.get(i);
            CachedCounter counter = counters.get(i);
            now[i] = connection.now(connection.shardOf(counter.key));
            if (counter.remembersRefusal(request.limit(), now[i], request.cost())) {
                refused |= !request.limit().shadow();
            } else {
                admitted &= mayAdmit(request, counter, now[i]);
            }
            fresh &= counter.isFresh(now[i]);
        }
        // A refusal reports every counter in its headers, so all of them must be fresh.
        if (refused ? !fresh : !admitted) {
            return Optional.empty();
        }
        Outcome[] outcomes = new Outcome[now.length];
        for (int i = 0; i < now.length; i++) {
            CounterRequest request = requests.get(i);
            CachedCounter counter = counters.get(i);
            boolean charges = !refused
                    && request.cost() > 0
                    && (!request.limit().shadow() || counter.state.fits(request.limit(), now[i], request.cost()));
            outcomes[i] = charges
                    ? admit(request, counter, now[i])
                    : counter.noted(counter.state.peek(request.limit(), now[i], request.cost()));
        }
        return Optional.of(List.of(outcomes));
    }

    /** Whether the request fits both the cached state and what is left of this instance's share of the tolerance. */
    private boolean mayAdmit(CounterRequest request, CachedCounter locked, long now) {
        Limit limit = request.limit();
        if (limit.tolerance() == 0
                || locked.usedFallback
                || !connection.instances.isKnownToPeers()
                || connection.breaker.isDown(connection.shardOf(locked.key))) {
            return false;
        }
        // A cost of 0 leaves nothing to report, so no flush would ever correct a stale copy.
        boolean trusted =
                request.cost() == 0 ? locked.isFresh(now) : locked.wasUpdated() || !caches.hasForgotten(limit);
        long share = limit.tolerance() / connection.instances.count();
        return trusted
                && Math.max(request.cost(), 1) <= share - locked.unacknowledged()
                && queue.hasRoomFor(locked)
                && locked.state.fits(limit, now, request.cost());
    }

    private Outcome admit(CounterRequest request, CachedCounter locked, long now) {
        PendingUsage pending = locked.pendingUsage(request.limit());
        Outcome outcome =
                locked.state.acquire(request.limit(), now, request.cost(), receipts.ofLocalCharge(locked, pending));
        pending.add(outcome.chargedAt(), outcome.charged());
        queue.addIfNeeded(locked);
        return outcome;
    }
}
