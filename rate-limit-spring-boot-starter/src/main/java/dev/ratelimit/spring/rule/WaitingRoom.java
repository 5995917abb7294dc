package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Keys;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;

/** Bounds the requests that are held at once, each of which occupies a thread. No client can fill it alone. */
public final class WaitingRoom {

    private final int seats;
    private final int seatsPerKey;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<String, Integer> takenByKey = new HashMap<>();
    private int taken;

    public WaitingRoom(int seats) {
        this.seats = seats;
        seatsPerKey = Math.max(1, seats / 4);
    }

    /** Takes one seat, which counts against each of the keys, or returns false. */
    boolean enter(Set<String> keys) {
        lock.lock();
        try {
            if (taken >= seats || keys.stream().anyMatch(this::hasItsShare)) {
                return false;
            }
            count(keys, 1);
            return true;
        } finally {
            lock.unlock();
        }
    }

    void leave(Set<String> keys) {
        lock.lock();
        try {
            count(keys, -1);
        } finally {
            lock.unlock();
        }
    }

    public int waiting() {
        lock.lock();
        try {
            return taken;
        } finally {
            lock.unlock();
        }
    }

    private boolean hasItsShare(String key) {
        return !key.equals(Keys.GLOBAL) && takenByKey.getOrDefault(key, 0) >= seatsPerKey;
    }

    private void count(Set<String> keys, int change) {
        taken += change;
        keys.forEach(key -> takenByKey.merge(key, change, (held, more) -> held + more == 0 ? null : held + more));
    }
}
