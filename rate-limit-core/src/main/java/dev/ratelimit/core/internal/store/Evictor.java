package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Drops the cells that have used least from a table that has outgrown its memory, and remembers the heavy users among
 * them. Caffeine's own eviction is not used: it goes by how often a key is seen, not by what the client has spent, and
 * its bookkeeping on each read costs more than a decision.
 */
final class Evictor<C extends CounterEntry> {

    private static final int SAMPLE = 64;
    /** These stay however small the budget is, or no client could be limited at all. */
    private static final int FEWEST_CELLS = 8;

    private final CounterCacheManager<C> owner;
    private final CounterCache<C> table;
    private final Map<String, C> cells;
    private final ReentrantLock evicting = new ReentrantLock();
    private Iterator<Map.Entry<String, C>> hand = Collections.emptyIterator();
    private volatile @Nullable EvictionSummary evicted;
    private volatile boolean crowded;

    Evictor(CounterCacheManager<C> owner, CounterCache<C> table, Map<String, C> cells) {
        this.owner = owner;
        this.table = table;
        this.cells = cells;
    }

    boolean isCrowded() {
        return crowded;
    }

    /** Whether a key without a cell would be taken for spent. */
    boolean remembers(String slot, long now) {
        EvictionSummary summary = evicted;
        return summary != null && summary.replenishedAt(slot) > now;
    }

    /** An evicted heavy user comes back as having spent the capacity of the plan that it asks under. */
    CounterState usageOfStranger(String slot, Limit limit) {
        EvictionSummary summary = evicted;
        long replenishedAt = summary == null ? Long.MIN_VALUE : summary.replenishedAt(slot);
        return summary != null && replenishedAt > owner.now()
                ? CounterState.spentUntil(limit, replenishedAt)
                : CounterState.empty(limit);
    }

    void forgetAll() {
        evicted = null;
    }

    void afterSweep(long now) {
        crowded = owner.isOverBudget(table);
        evicting.lock();
        try {
            EvictionSummary summary = evicted;
            if (summary != null && summary.isOver(now)) {
                evicted = null;
            }
        } finally {
            evicting.unlock();
        }
    }

    /** Evicts a few cells if the table is over its budget, and tells whether it had any to spare. */
    boolean shrink() {
        evicting.lock();
        try {
            boolean hasSpare = cells.size() > FEWEST_CELLS;
            if (hasSpare && owner.isOverBudget(table)) {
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
            int age = table.ageOf(cell);
            // The newest quarter is spared, or a new client could never use enough to be worth keeping.
            if (Integer.toUnsignedLong(age) >= size / 4 && cell.lock()) {
                double worth = worthOf(cell, now);
                cell.unlock();
                sample.add(new Candidate<>(entry.getKey(), cell, worth, age));
            }
        }
        if (!owner.isOverBudget(table)) {
            return; // a sweep has made room meanwhile, and left an unfair sample
        }
        Collections.sort(sample);
        sample.subList(0, (sample.size() + 3) / 4).forEach(candidate -> evict(candidate, now));
    }

    private static double worthOf(CounterEntry locked, long now) {
        return locked.isBusy() ? Double.MAX_VALUE : locked.state.usedFraction(now);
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
        boolean live = !table.isIdle(cell, now);
        if (cell.state.usedFraction(now) > 0.5) {
            EvictionSummary summary = evicted;
            if (summary == null) {
                evicted = summary = new EvictionSummary(owner.bytesForSummary());
            }
            summary.record(slot, cell.state.replenishedAt(table.base()));
        }
        table.drop(slot, cell);
        if (live) {
            crowded = true;
            owner.evictedFrom(table.base().policy());
        }
    }

    private record Candidate<C>(String slot, C cell, double worth, int age) implements Comparable<Candidate<C>> {
        @Override
        public int compareTo(Candidate<C> other) {
            int byWorth = Double.compare(worth, other.worth);
            return byWorth != 0 ? byWorth : Integer.compare(other.age, age);
        }
    }
}
