package dev.ratelimit.core.internal.distributed.cache;

import dev.ratelimit.core.internal.distributed.health.BackendConnection;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** The counters that have usage to report, each at most once. */
public final class FlushQueue {

    private static final int MAX_SIZE = 50_000;

    /** Queued counters cannot be evicted, so they may take about a quarter of the memory. */
    private static final int BYTES_OF_MEMORY_PER_PLACE = 1500;

    private final BackendConnection connection;
    private final long capacity;
    private final Queue<CachedCounter> counters = new ConcurrentLinkedQueue<>();
    private final AtomicInteger size = new AtomicInteger();

    public FlushQueue(BackendConnection connection, long maxSize) {
        this.connection = connection;
        capacity = Math.min(MAX_SIZE, maxSize / BYTES_OF_MEMORY_PER_PLACE);
    }

    /** Without room, a client is decided by the backend, which slows its caller down to what the backend can take. */
    boolean hasRoomFor(CachedCounter locked) {
        return locked.queued || size.get() < capacity;
    }

    /** Nothing is queued for a shard that is down. The flusher looks for its counters when it is back. */
    public void addIfNeeded(CachedCounter locked) {
        if (!locked.queued && locked.hasUsageToReport() && !connection.isDown(locked.key)) {
            locked.queued = true;
            counters.add(locked);
            size.incrementAndGet();
        }
    }

    /** A counter whose report could wait must not take the place that another needs. */
    boolean isHalfEmpty() {
        return size.get() < capacity / 2;
    }

    int size() {
        return size.get();
    }

    /** The caller clears the counter's {@code queued} flag once it has locked it. */
    CachedCounter remove() {
        size.decrementAndGet();
        return counters.remove();
    }
}
