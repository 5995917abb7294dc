package dev.ratelimit.core.internal.shedding;

import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.SplittableRandom;

/** Simulated time, in seconds, and the seeded randomness that goes with it. */
final class Events {
    final SplittableRandom random;
    double now;

    private final PriorityQueue<Event> due =
            new PriorityQueue<>(Comparator.comparingDouble(Event::time).thenComparingLong(Event::number));
    private long events;

    private record Event(double time, long number, Runnable action) {}

    Events(long seed) {
        random = new SplittableRandom(seed);
    }

    long nanos() {
        return (long) (now * 1e9);
    }

    void after(double seconds, Runnable action) {
        due.add(new Event(now + seconds, events++, action));
    }

    void run() {
        for (Event event = due.poll(); event != null; event = due.poll()) {
            now = event.time;
            event.action.run();
        }
    }
}
