package dev.ratelimit.core.internal.distributed.cache;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.distributed.health.BackendConnection;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides on the cached counters alone where that is safe: within the tolerance, or to repeat a refusal from the backend. */
public final class CachedDecider {

    private enum Answer {
        ADMIT,
        REFUSE,
        ASK_BACKEND
    }

    private final CounterCacheManager<CachedCounter> caches;
    private final BackendConnection connection;
    private final FlushQueue queue;
    private final Receipts receipts;

    public CachedDecider(
            CounterCacheManager<CachedCounter> caches,
            BackendConnection connection,
            FlushQueue queue,
            Receipts receipts) {
        this.caches = caches;
        this.connection = connection;
        this.queue = queue;
        this.receipts = receipts;
    }

    /** Returns nothing if the backend must decide. */
    public Optional<Outcome> tryAcquire(CounterRequest request) {
        CachedCounter counter;
        long now;
        do {
            counter = caches.entry(request.limit(), request.key());
            now = connection.now(counter.key); // outside the lock, because reading the clock costs as much as deciding
        } while (!counter.lock());
        try {
            Answer answer = answer(request, counter, now);
            return answer == Answer.ASK_BACKEND
                    ? Optional.empty()
                    : Optional.of(outcome(request, counter, now, answer == Answer.ADMIT));
        } finally {
            caches.unlock(counter);
        }
    }

    /**
     * Acquires all the requests or none. If any of them needs the backend, this returns nothing, so that the backend decides
     * them together.
     */
    public Optional<List<Outcome>> tryAcquire(List<CounterRequest> requests) {
        return requests.size() == 1
                ? tryAcquire(requests.get(0)).map(List::of)
                : caches.withLocked(requests, counters -> tryAcquire(requests, counters));
    }

    private Optional<List<Outcome>> tryAcquire(List<CounterRequest> requests, List<CachedCounter> counters) {
        long[] now = new long[counters.size()];
        Answer[] answers = new Answer[counters.size()];
        boolean needsBackend = false;
        boolean refused = false;
        boolean fresh = true;
        for (int i = 0; i < answers.length; i++) {
            now[i] = connection.now(counters.get(i).key);
            answers[i] = answer(requests.get(i), counters.get(i), now[i]);
            needsBackend |= answers[i] == Answer.ASK_BACKEND;
            refused |= answers[i] == Answer.REFUSE && !requests.get(i).limit().shadow();
            fresh &= counters.get(i).isFresh(now[i]);
        }
        // One refusal settles the matter, but its headers report every counter, so all of them must be fresh.
        if (refused ? !fresh : needsBackend) {
            return Optional.empty();
        }
        List<Outcome> outcomes = new ArrayList<>(answers.length);
        for (int i = 0; i < answers.length; i++) {
            outcomes.add(outcome(requests.get(i), counters.get(i), now[i], !refused && answers[i] == Answer.ADMIT));
        }
        return Optional.of(outcomes);
    }

    /** Returns null unless {@link #tryAcquire} would refuse. */
    public @Nullable Outcome rememberedRefusal(CounterRequest request) {
        return caches.withLocked(List.of(request), locked -> {
                    CachedCounter counter = locked.get(0);
                    long now = connection.now(counter.key);
                    return answer(request, counter, now) == Answer.REFUSE
                            ? Optional.of(outcome(request, counter, now, false))
                            : Optional.<Outcome>empty();
                })
                .orElse(null);
    }

    /** Returns {@link Outcome#UNLIMITED} if the cached counter may be out of date. */
    public Outcome peekIfFresh(CounterRequest request) {
        return caches.withLocked(List.of(request), locked -> {
            CachedCounter counter = locked.get(0);
            long now = connection.now(counter.key);
            return counter.isFresh(now) && counter.settlementsInFlight() == null && counter.share == null
                    ? outcome(request, counter, now, false)
                    : Outcome.UNLIMITED;
        });
    }

    /** In microseconds, by the cached counter, however old that is. */
    public long leastWait(CounterRequest request) {
        CachedCounter counter = caches.lock(request.limit(), request.key());
        try {
            return counter.leastWait(request.limit(), connection.now(counter.key), request.cost());
        } finally {
            caches.unlock(counter);
        }
    }

    /** Returns null while the backend lacks some of this instance's usage. */
    public @Nullable Outcome peekIfWrittenBack(CounterRequest request) {
        CachedCounter counter = caches.lock(request.limit(), request.key());
        try {
            queue.addIfNeeded(counter); // it may just have come out of the archive
            if (counter.hasUsageToReport() || counter.settlementsInFlight() != null) {
                counter.reportAwaited = true;
                return null;
            }
            Outcome shown = counter.state.peek(request.limit(), connection.now(counter.key), request.cost());
            return counter.share == null && counter.wasUpdated() ? shown : shown.asEstimate();
        } finally {
            caches.unlock(counter);
        }
    }

    private Answer answer(CounterRequest request, CachedCounter locked, long now) {
        if (locked.settlementsInFlight() != null) {
            return Answer.ASK_BACKEND;
        }
        if (locked.remembersRefusal(request.limit(), now, request.cost())) {
            return Answer.REFUSE;
        }
        return mayAdmit(request, locked, now) ? Answer.ADMIT : Answer.ASK_BACKEND;
    }

    /** Whether the request fits both the cached state and what is left of this instance's share of the tolerance. */
    private boolean mayAdmit(CounterRequest request, CachedCounter locked, long now) {
        Limit limit = request.limit();
        if (limit.tolerance() == 0
                || locked.share != null
                || !connection.instances.isKnownToPeers()
                || connection.isDown(locked.key)) {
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

    private Outcome outcome(CounterRequest request, CachedCounter locked, long now, boolean admitted) {
        if (!admitted) {
            return locked.noted(locked.state.peek(request.limit(), now, request.cost()));
        }
        if (request.cost() == 0) {
            return locked.state.acquire(request.limit(), now, 0, receipts.ofBackendCharge);
        }
        PendingUsage pending = locked.pendingUsage(request.limit());
        Outcome outcome =
                locked.state.acquire(request.limit(), now, request.cost(), receipts.ofLocalCharge(locked, pending));
        pending.add(outcome.chargedAt(), outcome.charged(), locked.state);
        queue.addIfNeeded(locked);
        return outcome;
    }
}
