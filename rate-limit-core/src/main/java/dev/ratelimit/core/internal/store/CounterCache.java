package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The counters of one policy: entries for the active clients, and an archive for the others if memory is short. A key is
 * in one of the two at most. Looking an entry up needs no lock. Everything else needs the {@link CounterCacheManager}'s.
 */
final class CounterCache<E extends CounterEntry> {

    /** The map's node, and the two objects of the key. */
    private static final int NODE_BYTES = 32 + 24 + 24;

    /** An entry's part of the map's array when that is emptiest. The array does not shrink with the map. */
    private static final int SLOT_BYTES = 12;

    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    private static final AtomicInteger NUMBERS = new AtomicInteger();

    /** Orders the caches for locking. */
    final int number = NUMBERS.getAndIncrement();

    /** Whether the manager has it among the caches that hold counters. */
    boolean inUse;

    /** The policy's own limit. */
    volatile Limit base;

    /** When a key was last reset. */
    volatile long resetAt = Long.MIN_VALUE;

    final CounterArchive archive;

    private final MemoryBudget budget;
    private final CounterEntry.Factory<E> factory;
    private volatile Map<String, E> entries = new ConcurrentHashMap<>();

    private int slots;

    CounterCache(Limit base, MemoryBudget budget, CounterEntry.Factory<E> factory) {
        this.base = base;
        this.budget = budget;
        this.factory = factory;
        archive = new CounterArchive(budget);
    }

    Map<String, E> entries() {
        return entries;
    }

    /** Gives a key an entry, with its usage from the archive if it is there. */
    E load(String shortKey, String key, Limit limit) {
        CounterArchive.Restored restored = archive.remove(shortKey);
        E entry = restored == null
                ? factory.create(key, limit, CounterState.empty(limit), NOTHING)
                : factory.create(key, limit, restored.state(), restored.unreported());
        entry.accountedBytes = entry.bytes();
        budget.cachedBytes += bytesOf(shortKey, entry);
        entries.put(shortKey, entry);
        resizeSlots(Math.max(slots, entries.size()));
        return entry;
    }

    /** Moves an entry to the archive, unless it is replenished and so equals no entry. */
    void evict(String shortKey, E locked, long now) {
        boolean hasUsage = locked.state.replenishedAt(base) > now;
        if (hasUsage) {
            archive.add(shortKey, locked);
        }
        remove(shortKey, locked, hasUsage);
    }

    void remove(String shortKey, E locked, boolean archived) {
        entries.remove(shortKey);
        budget.cachedBytes -= bytesOf(shortKey, locked);
        locked.retire(archived);
        if (entries.size() < slots / 4) {
            // A reader of the old map finds the same entry, or else a retired one or none, and then asks again.
            Map<String, E> smaller = new ConcurrentHashMap<>(entries);
            entries = smaller;
            resizeSlots(smaller.size());
        }
    }

    /** Gives back this cache's part of the budget if it holds no counter, and tells whether that is so. */
    boolean release() {
        boolean empty = entries.isEmpty() && archive.size() == 0;
        if (empty) {
            inUse = false;
            resizeSlots(0);
            archive.clear();
        }
        return empty;
    }

    private void resizeSlots(int count) {
        budget.cachedBytes += (long) (count - slots) * SLOT_BYTES;
        slots = count;
    }

    private static int bytesOf(String shortKey, CounterEntry entry) {
        return NODE_BYTES + shortKey.length() * Character.BYTES + entry.accountedBytes;
    }
}
