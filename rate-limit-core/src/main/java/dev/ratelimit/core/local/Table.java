package dev.ratelimit.core.local;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.algorithm.Limit;
import dev.ratelimit.core.algorithm.Usage;
import dev.ratelimit.core.store.KeyDigest;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HexFormat;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One policy's cells. It drops those that are replenished, and when it has outgrown its memory, those that have used
 * least. Caffeine's own eviction is not used: it goes by how often a key is seen, not by what the client has spent, and
 * its bookkeeping on each read costs more than a decision.
 */
public final class Table<C extends Cell> {

    /** Keys of this length or more are kept as digests of this length, so no key can pose as another's digest. */
    private static final int DIGEST_LENGTH = 64;
    /** The map's node, and the key's two objects. */
    private static final int ENTRY_BYTES = 32 + 24 + 24;
    /** The map's array at its emptiest. It never shrinks, so it is booked by the most keys there have been. */
    private static final int SLOT_BYTES = 12;

    private static final int SAMPLE = 64;
    /** These stay however small the budget is, or no client could be limited at all. */
    private static final int FEWEST_CELLS = 8;

    private final ConcurrentMap<String, C> cells =
            Caffeine.newBuilder().<String, C>build().asMap();
    private final Tables<C> owner;
    private final AtomicLong bytes = new AtomicLong();
    private final AtomicInteger serials = new AtomicInteger();
    private final AtomicInteger mostKeys = new AtomicInteger();
    private volatile Limit base;
    private volatile @Nullable Evicted evicted;
    private volatile boolean crowded;

    private final ReentrantLock evicting = new ReentrantLock();
    private Iterator<Map.Entry<String, C>> hand = Collections.emptyIterator();

    Table(Tables<C> owner, Limit base) {
        this.owner = owner;
        this.base = base;
    }

    /** The key as this table keeps it. */
    static String slotOf(String key) {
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
            C made = owner.newCell(key, usageOfStranger(slot, limit));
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

    /** An evicted heavy user comes back as having spent the capacity of the plan that it asks under. */
    private Usage usageOfStranger(String slot, Limit limit) {
        Evicted summary = evicted;
        long replenishedAt = summary == null ? Long.MIN_VALUE : summary.replenishedAt(slot);
        return summary != null && replenishedAt > owner.now()
                ? Usage.spentUntil(limit, replenishedAt)
                : Usage.none(base);
    }

    /** Forgets a key, also where it was evicted: an empty cell hides it from the summary. */
    public void reset(String key) {
        String slot = slotOf(key);
        C cell = lock(key, base);
        drop(slot, cell);
        if (evicted != null) {
            C fresh = lock(key, base);
            fresh.usage = Usage.none(base);
            unlock(fresh);
        }
    }

    void clear() {
        evicted = null;
        dropIf((slot, cell) -> true);
    }

    /** Drops the cells that are replenished, since they equal no cell. */
    void sweep() {
        long now = owner.now();
        Evicted summary = evicted;
        if (summary != null && summary.isOver(now)) {
            forgetEvicted(now);
        }
        dropIf((slot, cell) -> isIdle(cell, now) && (summary == null || summary.replenishedAt(slot) <= now));
        crowded = owner.isOverBudget(this);
    }

    private void forgetEvicted(long now) {
        evicting.lock();
        try {
            Evicted summary = evicted;
            if (summary != null && summary.isOver(now)) {
                evicted = null;
            }
        } finally {
            evicting.unlock();
        }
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

    private boolean isIdle(C cell, long now) {
        return !cell.isBusy() && cell.usage.replenishedAt(base) <= now;
    }

    void makeRoom() {
        boolean shrunk = true;
        while (shrunk && owner.isOverBudget(this)) {
            shrunk = owner.yieldingTo(this).shrink() || shrink();
        }
    }

    private boolean shrink() {
        evicting.lock();
        try {
            boolean hasSpare = cells.size() > FEWEST_CELLS;
            if (hasSpare && owner.isOverBudget(this)) {
                evictFromSample();
            }
            return hasSpare;
        } finally {
            evicting.unlock();
        }
    }

    /** Evicts the quarter of the next few cells that is least worth keeping, so that no request pays for a full scan. */
    private void evictFromSample() {
        long now = owner.now();
        int size = cells.size();
        List<Candidate<C>> sample = new ArrayList<>(SAMPLE);
        for (int visits = 0; visits < size && sample.size() < SAMPLE; visits++) {
            if (!hand.hasNext()) {
                hand = cells.entrySet().iterator();
                continue;
            }
            Map.Entry<String, C> entry = hand.next();
            C cell = entry.getValue();
            int age = serials.get() - cell.serial;
            // The newest quarter is spared, or a new client could never use enough to be worth keeping.
            if (Integer.toUnsignedLong(age) >= size / 4 && cell.lock()) {
                double worth = worthOf(cell, now);
                cell.unlock();
                sample.add(new Candidate<>(entry.getKey(), cell, worth, age));
            }
        }
        if (!owner.isOverBudget(this)) {
            return; // a sweep has made room meanwhile, and left an unfair sample
        }
        Collections.sort(sample);
        sample.subList(0, (sample.size() + 3) / 4).forEach(candidate -> evict(candidate, now));
    }

    private static double worthOf(Cell locked, long now) {
        return locked.isBusy() ? Double.MAX_VALUE : locked.usage.usedFraction(now);
    }

    private void evict(Candidate<C> candidate, long now) {
        String slot = candidate.slot();
        C cell = candidate.cell();
        if (!cell.lock()) {
            return;
        }
        if (worthOf(cell, now) > candidate.worth()) {
            cell.unlock(); // charged since it was sampled
            return;
        }
        boolean live = !isIdle(cell, now);
        if (cell.usage.usedFraction(now) > 0.5) {
            Evicted summary = evicted;
            if (summary == null) {
                evicted = summary = new Evicted(owner.bytesForSummary());
            }
            summary.record(slot, cell.usage.replenishedAt(base));
        }
        drop(slot, cell);
        if (live) {
            crowded = true;
            owner.evictedFrom(base.policy());
        }
    }

    private void drop(String slot, C locked) {
        cells.remove(slot, locked);
        bytes.addAndGet(-bytesOf(slot) - locked.booked);
        locked.retire();
    }

    private static int bytesOf(String slot) {
        return ENTRY_BYTES + slot.length() * Character.BYTES;
    }

    /** Whether live cells have lately been dropped, so that a missing cell does not prove an idle client. */
    public boolean isCrowded() {
        return crowded;
    }

    public Collection<C> cells() {
        return cells.values();
    }

    long bytes() {
        return bytes.get();
    }

    Limit base() {
        return base;
    }

    void rebase(Limit limit) {
        base = limit;
    }

    private record Candidate<C>(String slot, C cell, double worth, int age) implements Comparable<Candidate<C>> {
        @Override
        public int compareTo(Candidate<C> other) {
            int byWorth = Double.compare(worth, other.worth);
            return byWorth != 0 ? byWorth : Integer.compare(other.age, age);
        }
    }
}
