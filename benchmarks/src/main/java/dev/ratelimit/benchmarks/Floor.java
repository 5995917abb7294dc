package dev.ratelimit.benchmarks;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The least that any limiter must do in one process: one clock read and one compare-and-set, in an unbounded map. */
final class Floor {

    static final String NAME = "floor";

    private final Map<String, AtomicLong> cells = new ConcurrentHashMap<>();

    static Contender contender() {
        Floor floor = new Floor();
        return new Contender(key -> floor.update(key) != 0, () -> {});
    }

    long update(String key) {
        AtomicLong cell = cells.computeIfAbsent(key, absent -> new AtomicLong());
        long now = System.nanoTime();
        return cell.updateAndGet(due -> Math.max(due, now) + 1);
    }
}
