package dev.ratelimit.spring.internal.rule;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Bounds the calls that are held at once, since each occupies a thread. So that nobody can take all the permits, one
 * key gets a quarter of them, and one policy or one client three quarters.
 */
public final class WaitPermits {

    private final int permits;
    private final ReentrantLock lock = new ReentrantLock();
    private final Map<Holder, Integer> takenBy = new HashMap<>();
    private int taken;

    public WaitPermits(int permits) {
        this.permits = permits;
    }

    /** Takes one permit, which counts against each of the holders, or returns false. */
    public boolean tryAcquire(Set<Holder> holders) {
        lock.lock();
        try {
            if (taken >= permits || holders.stream().anyMatch(this::isAtItsBound)) {
                return false;
            }
            count(holders, 1);
            return true;
        } finally {
            lock.unlock();
        }
    }

    public void release(Set<Holder> holders) {
        lock.lock();
        try {
            count(holders, -1);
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

    private boolean isAtItsBound(Holder holder) {
        long quarters = holder.kind() == Kind.KEY ? 1 : 3;
        return takenBy.getOrDefault(holder, 0) >= Math.max(1, permits * quarters / 4);
    }

    private void count(Set<Holder> holders, int change) {
        taken += change;
        holders.forEach(holder -> takenBy.merge(holder, change, (held, more) -> held + more == 0 ? null : held + more));
    }

    public enum Kind {
        KEY,
        POLICY,
        CLIENT
    }

    /** A key, policy or client that a permit counts against. */
    public record Holder(Kind kind, String name) {}
}
