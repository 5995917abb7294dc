package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.support.HashedKey;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Knows whose slot is being moved. Its keys are then on two servers, and Redis rejects a script that has several. */
final class MovingSlots {

    /** After this long, a batch with several keys finds out whether the slot is still being moved. */
    private static final long RECHECK_NANOS = 1_000_000_000;

    private final AtomicReferenceArray<@Nullable Long> since = new AtomicReferenceArray<>(HashedKey.GROUPS);

    void add(int shard) {
        since.set(shard, System.nanoTime());
    }

    boolean contains(int shard) {
        Long start = since.get(shard);
        return start != null && System.nanoTime() - start < RECHECK_NANOS;
    }
}
