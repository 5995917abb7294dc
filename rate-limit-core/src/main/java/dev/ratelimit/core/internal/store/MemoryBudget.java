package dev.ratelimit.core.internal.store;

/** The memory that the counters of all policies share. The {@link CounterCacheManager}'s lock guards it. */
final class MemoryBudget {

    final long maxSize;

    /** Taken by the entries in the caches. */
    long cachedBytes;

    /** Taken by the archives. */
    long archivedBytes;

    MemoryBudget(long maxSize) {
        this.maxSize = maxSize;
    }

    boolean isExceeded() {
        return cachedBytes + archivedBytes > maxSize - maxSize / 50; // sizes are estimates, so a little is left free
    }

    /** The caches keep a small part of the memory, so that busy clients stay fast however many others there are. */
    boolean canShrinkCaches() {
        return cachedBytes > Math.max(maxSize / 32, 2048);
    }
}
