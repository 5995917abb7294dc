package dev.ratelimit.core.internal.shedding;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** The waiting requests, in the order in which they get a place and the order in which they are shed. It needs a lock. */
final class WaitQueue {

    private static final Comparator<Line> BY_PRIORITY =
            Comparator.<Line>comparingInt(line -> line.priority).reversed();

    private final NavigableSet<Line> toAdmit = new TreeSet<>(BY_PRIORITY
            .thenComparingInt(line -> line.running)
            .thenComparingInt(line -> line.places.size())
            .thenComparingLong(line -> line.number));
    private final NavigableSet<Line> toShed = new TreeSet<>(BY_PRIORITY
            .thenComparingInt(line -> line.running + line.places.size())
            .thenComparingLong(line -> line.number)
            .reversed());
    private final Map<String, Map<Integer, Line>> clients = new HashMap<>();
    private final ToIntFunction<String> running;
    private long lines;
    private final AtomicInteger size = new AtomicInteger();

    WaitQueue(ToIntFunction<String> running) {
        this.running = running;
    }

    /** This alone may be read without the lock. */
    int size() {
        return size.get();
    }

    void add(Place place) {
        Line line = clients.computeIfAbsent(place.client, client -> new HashMap<>(2))
                .computeIfAbsent(place.priority, priority -> new Line(place.client, priority, lines++));
        unsort(line);
        line.places.add(place);
        sort(line);
        size.incrementAndGet();
    }

    void remove(Place place) {
        Map<Integer, Line> ofClient = requireNonNull(clients.get(place.client));
        Line line = requireNonNull(ofClient.get(place.priority));
        unsort(line);
        // Most requests leave at one of the ends.
        if (line.places.getLast() == place) {
            line.places.removeLast();
        } else {
            line.places.remove(place);
        }
        if (!line.places.isEmpty()) {
            sort(line);
        } else if (ofClient.size() == 1) {
            clients.remove(place.client);
        } else {
            ofClient.remove(place.priority);
        }
        size.decrementAndGet();
    }

    /** Call this when the number of a client's running requests has changed. */
    void update(String client) {
        for (Line line : clients.getOrDefault(client, Map.of()).values()) {
            unsort(line);
            sort(line);
        }
    }

    /** Gives the oldest request of the highest priority's least busy client, passing over the clients that are left out. */
    @Nullable
    Place next(Predicate<String> leftOut) {
        for (Line line : toAdmit) {
            if (!leftOut.test(line.client)) {
                return line.places.getFirst();
            }
        }
        return null;
    }

    /** Gives the newest request of the lowest priority's busiest client. */
    Place last() {
        return toShed.first().places.getLast();
    }

    private void unsort(Line line) {
        toAdmit.remove(line);
        toShed.remove(line);
    }

    private void sort(Line line) {
        line.running = running.applyAsInt(line.client);
        toAdmit.add(line);
        toShed.add(line);
    }

    /** One client's requests of one priority, oldest first. It changes only while it is out of the sorted sets. */
    private static final class Line {
        final String client;
        final int priority;
        final long number;
        final ArrayDeque<Place> places = new ArrayDeque<>(2);
        int running;

        Line(String client, int priority, long number) {
            this.client = client;
            this.priority = priority;
            this.number = number;
        }
    }
}
