package dev.ratelimit.core.internal.store;

import java.security.SecureRandom;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A fixed-size summary of heavy users that had to be evicted: when each is replenished. Keys share slots, and a slot
 * keeps the latest time, so the summary can err only toward limiting. Written by one thread at a time.
 */
final class EvictionSummary {

    private static final int SLOTS_PER_KEY = 2;
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    /** Secret, so that nobody can choose keys that share a victim's slots. */
    private final long seed = new SecureRandom().nextLong();

    private final AtomicLongArray slots;
    private volatile long latest = Long.MIN_VALUE;

    EvictionSummary(long bytes) {
        long[] empty = new long[(int) Math.max(1, Math.min(bytes / Long.BYTES, 1 << 22))];
        Arrays.fill(empty, Long.MIN_VALUE);
        slots = new AtomicLongArray(empty);
    }

    void record(String key, long replenishedAt) {
        latest = Math.max(latest, replenishedAt);
        long hash = hash(key);
        for (int i = 0; i < SLOTS_PER_KEY; i++) {
            slots.accumulateAndGet(index(hash, i), replenishedAt, Math::max);
        }
    }

    long replenishedAt(String key) {
        long hash = hash(key);
        long earliest = Long.MAX_VALUE;
        for (int i = 0; i < SLOTS_PER_KEY; i++) {
            earliest = Math.min(earliest, slots.get(index(hash, i)));
        }
        return earliest;
    }

    boolean isOver(long now) {
        return latest <= now;
    }

    private long hash(String key) {
        long hash = seed;
        for (int i = 0; i < key.length(); i++) {
            hash = (hash ^ key.charAt(i)) * GOLDEN_RATIO;
            hash ^= hash >>> 29;
        }
        return hash * GOLDEN_RATIO;
    }

    private int index(long hash, int which) {
        return (int) ((Integer.toUnsignedLong((int) (hash >>> (32 * which))) * slots.length()) >>> 32);
    }
}
