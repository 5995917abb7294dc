package dev.ratelimit.core.internal.shedding;

import dev.ratelimit.core.internal.shedding.Place.State;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;

/**
 * Decides which requests run, which wait and which are shed. Without an overload, a request only counts itself.
 *
 * <p>It uses a monitor and not a lock, because a lock would park an event loop.
 */
public final class LoadShedder {

    /** The default ceiling, which bounds the memory that hanging requests can take. */
    public static final int MAX_CONCURRENCY = 100_000;

    /** The number of threads of a server on which requests occupy none, or only virtual ones. */
    public static final int UNLIMITED_THREADS = 1_000_000;

    private static final long SAMPLE_NANOS = 10_000_000;
    private static final double MIN_PERIOD_SECONDS = 5;

    private final int maxConcurrency;
    private final int threads;
    private final RunningRequests running = new RunningRequests();
    private final AtomicInteger detached = new AtomicInteger();
    private final LongAdder finished = new LongAdder();
    private final AtomicLong lastSample;
    private volatile boolean overloaded;

    // Guarded by this.
    private final AdaptiveLimit limit = new AdaptiveLimit();
    private final WaitQueue queue = new WaitQueue(running::all);
    private String busiest = "";
    private long shed;
    private long shedAtLastSample;
    private double secondsInPeriod;
    private int endedSinceAdmission;

    /**
     * @param threads how many requests the server can run or hold at once, if each occupies a thread
     * @param now the time in nanoseconds, from any origin
     */
    public LoadShedder(int maxConcurrency, int threads, long now) {
        this.maxConcurrency = Math.min(maxConcurrency, MAX_CONCURRENCY);
        this.threads = threads;
        this.lastSample = new AtomicLong(now);
    }

    /** Asks for a place. The caller times the wait, and must end the place however the request ends. */
    public Place enter(String client, int priority, WaitingRoom room, long now) {
        long last = lastSample.get();
        if (now - last >= SAMPLE_NANOS && lastSample.compareAndSet(last, now)) {
            change(decided -> sample((now - last) / 1e9));
        }
        Place place = new Place(this, client, priority);
        if (overloaded || queue.size() > 0 || !tryStart(place)) {
            place.admitted = new CompletableFuture<>();
            change(decided -> enqueue(place, room, decided));
        }
        return place;
    }

    public synchronized int limit() {
        return Math.min(limit.limit(), maxConcurrency);
    }

    public int running() {
        return running.all();
    }

    public int waiting() {
        return queue.size();
    }

    public synchronized long shed() {
        return shed;
    }

    void stopWaiting(Place place, boolean isShed) {
        change(decided -> {
            if (place.state.get() == State.WAITING) {
                turnAway(place, isShed, decided);
            }
        });
    }

    void detach(Place place) {
        if (place.state.compareAndSet(State.RUNNING, State.DETACHED)) {
            detached.incrementAndGet();
            if (queue.size() > 0) {
                change(decided -> {});
            }
        }
    }

    void end(Place place, boolean didWork) {
        if (place.state.get() == State.WAITING) {
            stopWaiting(place, false);
        }
        State before = place.state.getAndSet(State.ENDED);
        if (before == State.ENDED) {
            return;
        }
        running.remove(place);
        if (before == State.DETACHED) {
            detached.decrementAndGet();
        }
        if (didWork) {
            finished.increment();
        }
        if (overloaded || queue.size() > 0) {
            change(decided -> {
                endedSinceAdmission++;
                queue.update(place.client);
            });
        }
    }

    /** Makes a change under the lock, fills the places that are free then, and tells the waiters outside the lock. */
    private void change(Consumer<List<Runnable>> change) {
        List<Runnable> decided = new ArrayList<>();
        synchronized (this) {
            change.accept(decided);
            admitWaiters(decided);
        }
        decided.forEach(Runnable::run);
    }

    private void sample(double seconds) {
        secondsInPeriod += seconds;
        if (secondsInPeriod > Math.max(MIN_PERIOD_SECONDS, 5 * limit.unloadedLatency())) {
            secondsInPeriod = 0;
            running.nextPeriod();
        }
        boolean outOfThreads = busyThreads() + queue.size() >= threadsToRunOn();
        limit.update(new AdaptiveLimit.Sample(
                seconds, running.recent(), finished.sumThenReset(), shed > shedAtLastSample, outOfThreads));
        shedAtLastSample = shed;
        overloaded = limit.isOverloaded();
        busiest = overloaded ? running.busiest() : "";
    }

    private void enqueue(Place place, WaitingRoom room, List<Runnable> decided) {
        queue.add(place);
        admitWaiters(decided);
        if (place.state.get() != State.WAITING) {
            return;
        }
        // A thread has to stay free, or a flood would queue in front of the shedder, where nobody is treated fairly.
        boolean mayBlock = !overloaded || busyThreads() + queue.size() < threads - threads / 50;
        if (!mayBlock || !room.tryEnter()) {
            Place last = queue.last();
            turnAway(last, true, decided);
            if (last == place) {
                return;
            }
            if (!room.tryEnter()) {
                turnAway(place, true, decided);
                return;
            }
        }
        place.room = room;
    }

    private void admitWaiters(List<Runnable> decided) {
        while (queue.size() > 0
                && running.all() < maxConcurrency
                && (!overloaded || busyThreads() < threadsToRunOn())) {
            Place next = queue.next(client -> running.all(client) >= mostForOneClient() || mustYield(client));
            if (next == null || !mayStart(next.client) || !tryStart(next)) {
                return;
            }
            endedSinceAdmission = Math.max(0, Math.min(endedSinceAdmission, 20) - 2);
            dequeue(next);
            queue.update(next.client);
            decided.add(() -> next.admitted.complete(true));
        }
    }

    /** Whether the limit is reached, and the client has most of the places. */
    private boolean mustYield(String client) {
        int recent = running.recent();
        return overloaded && recent >= limit.limit() && 2 * running.recent(client) > recent;
    }

    private boolean mayStart(String client) {
        int recent = running.recent();
        if (!overloaded || recent < limit.limit() || (limit.isFalling() && endedSinceAdmission >= 2)) {
            return true;
        }
        // The places of a client that has half of them do not count against those that have far fewer.
        int ofBusiest = running.recent(busiest);
        return 2 * ofBusiest >= recent
                && 4 * running.recent(client) < ofBusiest
                && recent - ofBusiest < limit.limitBetweenProbes();
    }

    private boolean tryStart(Place place) {
        if (!running.tryAdd(place, maxConcurrency, mostForOneClient())) {
            return false;
        }
        place.state.set(State.RUNNING);
        return true;
    }

    private void turnAway(Place place, boolean isShed, List<Runnable> decided) {
        place.state.set(State.ENDED);
        dequeue(place);
        shed += isShed ? 1 : 0;
        decided.add(() -> place.admitted.complete(false));
    }

    private void dequeue(Place place) {
        queue.remove(place);
        if (place.room != null) {
            place.room.leave();
        }
    }

    /** Nothing frees the threads or the ceiling from slow requests, so one client never gets more than four fifths. */
    private int mostForOneClient() {
        return Math.max(1, Math.min(maxConcurrency * 4 / 5, threads * 4 / 5 + detached.get()));
    }

    private int busyThreads() {
        return running.all() - detached.get();
    }

    /** The others are kept for requests that wait or are shed. */
    private int threadsToRunOn() {
        return Math.max(1, threads - Math.max(2, threads / 14));
    }
}
