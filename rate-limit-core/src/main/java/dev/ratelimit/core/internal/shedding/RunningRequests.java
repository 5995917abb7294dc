package dev.ratelimit.core.internal.shedding;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;

/**
 * Counts the running requests, in all and for each client, and times those that finish. It has no common lock.
 *
 * <p>A request that hangs puts no load on the server, and must not keep others out for ever. So the running requests can be
 * written off. Only those that started since are <em>active</em>.
 */
final class RunningRequests {

    private static final Count NONE = new Count(0, 0, 0);

    private final AtomicReference<Count> total = new AtomicReference<>(NONE);
    private final ConcurrentHashMap<String, Count> clients = new ConcurrentHashMap<>();
    private final AtomicInteger generation = new AtomicInteger();
    private final LongAdder finished = new LongAdder();
    private final LongAdder failed = new LongAdder();
    private final DoubleAdder latencies = new DoubleAdder();
    private final DoubleAdder squares = new DoubleAdder();
    private volatile double lastWrittenOffLatency;

    /** Counts the request, unless that makes more than the given numbers in all or for its client. */
    boolean tryAdd(Place place, int most, int mostForClient) {
        place.generation = generation.get();
        boolean fits = changeTotal(place, 1) <= most;
        if (changeClient(place, 1) <= mostForClient && fits) {
            return true;
        }
        remove(place);
        return false;
    }

    void remove(Place place) {
        changeTotal(place, -1);
        changeClient(place, -1);
    }

    void finished(Place place, double latency) {
        if (place.generation == generation.get()) {
            finished.increment();
            if (latency > 0) {
                latencies.add(latency);
                squares.add(latency * latency);
            }
        } else {
            lastWrittenOffLatency = latency;
        }
    }

    void failed() {
        failed.increment();
    }

    double lastWrittenOffLatency() {
        return lastWrittenOffLatency;
    }

    /** Gives what happened since the last sample. */
    Window sample(double seconds) {
        return new Window(
                seconds,
                seconds * active(),
                finished.sumThenReset(),
                failed.sumThenReset(),
                latencies.sumThenReset(),
                squares.sumThenReset());
    }

    void writeOff() {
        generation.incrementAndGet();
        lastWrittenOffLatency = 0;
    }

    int all() {
        return requireNonNull(total.get()).all;
    }

    int all(String client) {
        return clients.getOrDefault(client, NONE).all;
    }

    int active() {
        return requireNonNull(total.get()).active(generation.get());
    }

    int active(String client) {
        return clients.getOrDefault(client, NONE).active(generation.get());
    }

    /** Finds the client with the most active requests. It looks at every client. */
    String busiest() {
        String busiest = "";
        int most = 0;
        for (Map.Entry<String, Count> client : clients.entrySet()) {
            int active = client.getValue().active(generation.get());
            if (active > most) {
                most = active;
                busiest = client.getKey();
            }
        }
        return busiest;
    }

    private int changeTotal(Place place, int change) {
        return total.updateAndGet(count -> count.plus(place.generation, change)).all;
    }

    private int changeClient(Place place, int change) {
        Count count = clients.compute(place.client, (client, before) -> {
            Count after = (before == null ? NONE : before).plus(place.generation, change);
            return after.all == 0 ? null : after;
        });
        return count == null ? 0 : count.all;
    }

    /** All requests, and those of them that belong to the newest generation. */
    private record Count(int all, int newest, int ofNewest) {

        Count plus(int generation, int change) {
            return generation < newest
                    ? new Count(all + change, newest, ofNewest)
                    : new Count(all + change, generation, active(generation) + change);
        }

        int active(int generation) {
            return generation > newest ? 0 : ofNewest;
        }
    }
}
