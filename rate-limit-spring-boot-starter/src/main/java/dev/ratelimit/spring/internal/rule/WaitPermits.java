package dev.ratelimit.spring.internal.rule;

import dev.ratelimit.core.Keys;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;

/** Bounds the calls that are held at once, since each occupies a thread. One key gets a quarter of the permits. */
public final class WaitPermits {

    private final int permits;
    private final int permitsPerKey;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<String, Integer> takenByKey = new HashMap<>();
    private int taken;

    public WaitPermits(int permits) {
        this.permits = permits;
        permitsPerKey = Math.max(1, permits / 4);
    }

    /** Takes one permit, which counts against each of the keys, or returns false. */
    boolean tryAcquire(Set<String> keys) {
        lock.lock();
        try {
            if (taken >= permits || keys.stream().anyMatch(this::isAtItsBound)) {
                return false;
            }
            count(keys, 1);
            return true;
        } finally {
            lock.unlock();
        }
    }

    void release(Set<String> keys) {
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

    private boolean isAtItsBound(String key) {
        return !key.equals(Keys.GLOBAL) && takenByKey.getOrDefault(key, 0) >= permitsPerKey;
    }

    private void count(Set<String> keys, int change) {
        taken += change;
        keys.forEach(key -> takenByKey.merge(key, change, (held, more) -> held + more == 0 ? null : held + more));
    }
}
