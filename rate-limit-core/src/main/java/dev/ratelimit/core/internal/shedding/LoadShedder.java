package dev.ratelimit.core.internal.shedding;

import dev.ratelimit.core.internal.shedding.Place.Ending;
import dev.ratelimit.core.internal.shedding.Place.State;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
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

    private final int maxConcurrency;
    private final RunningRequests running = new RunningRequests();
    private final ServerThreads threads;
    private final AtomicLong lastSample;
    private volatile @Nullable Overload overload;

    // Guarded by this.
    private final OverloadDetector detector;
    private final WaitQueue queue = new WaitQueue(running::all);
    private long shed;
    private long shedAtLastSample;

    /**
     * @param threads how many requests the server can run or hold at once, if each occupies a thread
     * @param cpuLoad the recent use of the CPU, from 0 to 1. It is asked only while requests are late.
     * @param now the time in nanoseconds, from any origin
     */
    public LoadShedder(int maxConcurrency, int threads, DoubleSupplier cpuLoad, long now) {
        this.maxConcurrency = Math.min(maxConcurrency, MAX_CONCURRENCY);
        this.threads = new ServerThreads(threads, running);
        this.detector = new OverloadDetector(running, cpuLoad);
        this.lastSample = new AtomicLong(now);
    }

    /** Asks for a place. The caller times the wait, and must end the place however the request ends. */
    public Place enter(String client, int priority, WaitingRoom room, long now) {
        long last = lastSample.get();
        if (now - last >= SAMPLE_NANOS && lastSample.compareAndSet(last, now)) {
            change(decided -> sample((now - last) / 1e9));
        }
        Place place = new Place(this, client, priority);
        if (overload != null || queue.size() > 0 || !tryStart(place)) {
            place.admitted = new CompletableFuture<>();
            change(decided -> enqueue(place, room, decided));
        }
        return place;
    }

    public synchronized int limit() {
        Overload current = overload;
        return Math.min(current == null ? detector.threshold() : current.limit.limit(), maxConcurrency);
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
            threads.detached(1);
            if (queue.size() > 0) {
                change(decided -> {});
            }
        }
    }

    void end(Place place, Ending ending) {
        if (place.state.get() == State.WAITING) {
            stopWaiting(place, false);
        }
        State before = place.state.getAndSet(State.ENDED);
        if (before == State.ENDED) {
            return;
        }
        running.remove(place);
        if (before == State.DETACHED) {
            threads.detached(-1);
        }
        if (ending == Ending.FINISHED) {
            running.finished(place, (lastSample.get() - place.started) / 1e9);
        } else if (ending == Ending.FAILED) {
            running.failed();
        }
        if (overload != null || queue.size() > 0) {
            change(decided -> {
                if (overload != null) {
                    overload.requestEnded();
                }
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
        Overload current = overload;
        if (current == null) {
            if (detector.findsOverload(sample, threads.areShort(queue.size()))) {
                overload = new Overload(
                        new AdaptiveLimit(detector.throughput(), detector.latency(), running.active()), running);
            }
        } else {
            current.update(sample, shed > shedAtLastSample);
            if (current.limit.isOver(running.active())) {
                detector.resume(current.limit.throughput(), current.limit.unloadedLatency());
                overload = null;
            }
        }
        shedAtLastSample = shed;
    }

    private void enqueue(Place place, WaitingRoom room, List<Runnable> decided) {
        queue.add(place);
        admitWaiters(decided);
        if (place.state.get() != State.WAITING) {
            return;
        }
        Overload current = overload;
        boolean fits =
                current == null || (threads.canHold(queue.size()) && current.canServe(queue.size(), room.maxWait()));
        if (!fits || !room.tryEnter()) {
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
        for (Place next = nextToStart(); next != null && tryStart(next); next = nextToStart()) {
            if (overload != null) {
                overload.requestStarted();
            }
            dequeue(next);
            queue.update(next.client);
            CompletableFuture<Boolean> admitted = next.admitted;
            decided.add(() -> admitted.complete(true));
        }
    }

    private @Nullable Place nextToStart() {
        Overload current = overload;
        if (running.all() >= maxConcurrency || (current != null && !threads.canRun())) {
            return null;
        }
        Place next = queue.next(
                client -> running.all(client) >= mostForOneClient() || (current != null && current.passesOver(client)));
        return next != null && (current == null || current.mayStart(next.client)) ? next : null;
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

    /** One client's slow uploads must not take all of the ceiling, or all threads. */
    private int mostForOneClient() {
        return Math.max(1, Math.min(maxConcurrency * 4 / 5, threads.mostForOneClient()));
    }
}
