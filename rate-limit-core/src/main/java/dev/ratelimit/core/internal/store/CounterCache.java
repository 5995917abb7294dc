package dev.ratelimit.core.internal.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.support.KeyDigest;
import java.util.Collection;
import java.util.HexFormat;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;

/** One policy's cells, and the books of their memory. It drops those that are replenished; its evictor drops more. */
public final class CounterCache<C extends CounterEntry> {

    /** Keys of this length or more are kept as digests of this length, so no key can pose as another's digest. */
    private static final int DIGEST_LENGTH = 64;
    /** The map's node, and the key's two objects. */
    private static final int ENTRY_BYTES = 32 + 24 + 24;
    /** The map's array at its emptiest. It never shrinks, so it is booked by the most keys there have been. */
    private static final int SLOT_BYTES = 12;

    private final ConcurrentMap<String, C> cells =
            Caffeine.newBuilder().<String, C>build().asMap();
    private final CounterCacheManager<C> owner;
    private final Evictor<C> evictor;
    private final AtomicLong bytes = new AtomicLong();
    private final AtomicInteger serials = new AtomicInteger();
    private final AtomicInteger mostKeys = new AtomicInteger();
    private volatile Limit base;

    CounterCache(CounterCacheManager<C> owner, Limit base) {
        this.owner = owner;
        this.base = base;
        evictor = new Evictor<>(owner, this, cells);
    }

    /** The key as this table keeps it. */
    private static String slotOf(String key) {
        return key.length() < DIGEST_LENGTH ? key : HexFormat.of().formatHex(KeyDigest.of(key));
    }

    /** The key's cell, made if need be. It may be retired before the caller locks it. */
    public C cell(String key, Limit limit) {
        String slot = slotOf(key);
        C cell = cells.get(slot);
        return cell != null ? cell : insert(slot, key, limit);
    }

    /** The key's cell, locked. */
    public C lock(String key, Limit limit) {
        while (true) {
            C cell = cell(key, limit);
            if (cell.lock()) {
                return cell;
            }
        }
    }

    /** Unlocks a cell whose size may have changed. The caller holds no other cell. */
    public void unlock(C cell) {
        boolean grew = book(cell);
        cell.unlock();
        if (grew) {
            makeRoom();
        }
    }

    /** Brings the books up to date with a locked cell, and tells whether it has grown. */
    boolean book(C cell) {
        int growth = cell.bytes() - cell.booked;
        if (growth != 0) {
            cell.booked += growth;
            bytes.addAndGet(growth);
        }
        return growth > 0;
    }

    private C insert(String slot, String key, Limit limit) {
        makeRoom();
        // Under the map's lock for this key, so that the eviction of its last cell is either seen or yet to come.
        C cell = cells.computeIfAbsent(slot, absent -> {
            C made = owner.newCell(key, evictor.usageOfStranger(slot, limit));
            made.serial = serials.incrementAndGet();
            made.booked = made.bytes();
            bytes.addAndGet(bytesOf(slot) + made.booked);
            return made;
        });
        int most = mostKeys.get();
        int keys = cells.size();
        if (keys > most && mostKeys.compareAndSet(most, keys)) {
            bytes.addAndGet((long) (keys - most) * SLOT_BYTES);
        }
        return cell;
    }

    /** Forgets a key, also where it was evicted: an empty cell hides it from the summary. */
    public void reset(String key) {
        String slot = slotOf(key);
        C cell = lock(key, base);
        drop(slot, cell);
        if (evictor.remembers(slot, owner.now())) {
            C fresh = lock(key, base);
            fresh.state = CounterState.empty(base);
            unlock(fresh);
        }
    }

    void clear() {
        evictor.forgetAll();
        dropIf((slot, cell) -> true);
    }

    /** Drops the cells that are replenished, since they equal no cell. */
    void sweep() {
        long now = owner.now();
        dropIf((slot, cell) -> isIdle(cell, now) && !evictor.remembers(slot, now));
        evictor.afterSweep(now);
    }

    private void dropIf(BiPredicate<String, C> test) {
        cells.forEach((slot, cell) -> {
            if (cell.lock()) {
                if (test.test(slot, cell)) {
                    drop(slot, cell);
                } else {
                    cell.unlock();
                }
            }
        });
    }

    boolean isIdle(C cell, long now) {
        return !cell.isBusy() && cell.state.replenishedAt(base) <= now;
    }

    void makeRoom() {
        boolean shrunk = true;
        while (shrunk && owner.isOverBudget(this)) {
            shrunk = owner.yieldingTo(this).evictor.shrink() || evictor.shrink();
        }
    }

    void drop(String slot, C locked) {
        cells.remove(slot, locked);
        bytes.addAndGet(-bytesOf(slot) - locked.booked);
        locked.retire();
    }

    private static int bytesOf(String slot) {
        return ENTRY_BYTES + slot.length() * Character.BYTES;
    }

    /** Whether live cells have lately been dropped, so that a missing cell does not prove an idle client. */
    public boolean isCrowded() {
        return evictor.isCrowded();
    }

    public Collection<C> cells() {
        return cells.values();
    }

    long bytes() {
        return bytes.get();
    }

    /** How many cells have been made since this one. */
    int ageOf(CounterEntry cell) {
        return serials.get() - cell.serial;
    }

    Limit base() {
        return base;
    }

    void rebase(Limit limit) {
        base = limit;
    }
}
