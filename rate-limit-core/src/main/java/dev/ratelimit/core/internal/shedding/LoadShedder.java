package dev.ratelimit.core.internal.shedding;

import dev.ratelimit.core.internal.shedding.OverloadDetector.Finding;
import dev.ratelimit.core.internal.shedding.OverloadDetector.Threads;
import dev.ratelimit.core.internal.shedding.Place.State;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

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

    /** If nothing finishes for this long in an overload, the running requests are taken to hang. */
    private static final double HANG_SECONDS = 4;

    private final int maxConcurrency;
    private final int threads;
    private final RunningRequests running = new RunningRequests();
    private final AtomicInteger detached = new AtomicInteger();
    private final AtomicLong lastSample;

    /** It exists only during an overload. */
    private volatile @Nullable AdaptiveLimit limit;

    // Guarded by this.
    private final OverloadDetector detector = new OverloadDetector();
    private final WaitQueue queue = new WaitQueue(running::all);
    private String busiest = "";
    private long shed;
    private long shedAtLastSample;
    private double sinceFinish;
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
        if (limit != null || queue.size() > 0 || !tryStart(place)) {
            place.admitted = new CompletableFuture<>();
            change(decided -> enqueue(place, room, decided));
        }
        return place;
    }

    public synchronized int limit() {
        AdaptiveLimit current = limit;
        return Math.min(current == null ? detector.threshold() : current.limit(), maxConcurrency);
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
            running.finished(place, (lastSample.get() - place.started) / 1e9);
        }
        if (limit != null || queue.size() > 0) {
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
        Window sample = running.sample(seconds);
        AdaptiveLimit current = limit;
        if (current == null) {
            watch(sample);
        } else {
            adapt(current, sample);
        }
        shedAtLastSample = shed;
        busiest = limit == null ? "" : running.busiest();
    }

    private void watch(Window sample) {
        Finding finding = detector.update(sample, running.active(), useOfThreads());
        if (finding == Finding.IDLE_REQUESTS) {
            running.writeOff();
        } else if (finding == Finding.OVERLOAD) {
            limit = new AdaptiveLimit(detector.throughput(), detector.latency(), running.active());
            sinceFinish = 0;
        }
    }

    private void adapt(AdaptiveLimit current, Window sample) {
        sinceFinish = sample.finished() > 0 ? 0 : sinceFinish + sample.seconds();
        if (sinceFinish > Math.max(HANG_SECONDS, 5 * current.unloadedLatency())) {
            sinceFinish = 0;
            running.writeOff();
        }
        current.update(sample, running.active(), shed > shedAtLastSample);
        if (current.isOver(running.active())) {
            detector.resume(current.throughput(), current.unloadedLatency(), running.active());
            limit = null;
        }
    }

    private void enqueue(Place place, WaitingRoom room, List<Runnable> decided) {
        queue.add(place);
        admitWaiters(decided);
        if (place.state.get() != State.WAITING) {
            return;
        }
        // A thread has to stay free, or a flood would queue in front of the shedder, where nobody is treated fairly.
        boolean mayBlock = limit == null || busyThreads() + queue.size() < threads - threads / 50;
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
                && (limit == null || busyThreads() < threadsToRunOn())) {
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
        int active = running.active();
        return limit != null && active >= limit.limit() && 2 * running.active(client) > active;
    }

    private boolean mayStart(String client) {
        int active = running.active();
        if (limit == null || active < limit.limit() || (limit.isFalling() && endedSinceAdmission >= 2)) {
            return true;
        }
        // The places of a client that has half of them do not count against those that have far fewer.
        int ofBusiest = running.active(busiest);
        return 2 * ofBusiest >= active
                && 4 * running.active(client) < ofBusiest
                && active - ofBusiest < limit.steadyLimit();
    }

    private boolean tryStart(Place place) {
        if (!running.tryAdd(place, maxConcurrency, mostForOneClient())) {
            return false;
        }
        place.started = lastSample.get();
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

    private Threads useOfThreads() {
        if (busyThreads() + queue.size() < threadsToRunOn()) {
            return Threads.FREE;
        }
        return 2 * running.all(running.busiest()) > running.all() ? Threads.TAKEN_BY_ONE_CLIENT : Threads.TAKEN;
    }

    private int busyThreads() {
        return running.all() - detached.get();
    }

    /** The others are kept for requests that wait or are shed. */
    private int threadsToRunOn() {
        return Math.max(1, threads - Math.max(2, threads / 14));
    }
}
