package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.support.LogThrottle;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * The tables of all policies, and the memory that they divide. Half of it is reserved in equal parts and half goes to
 * whichever needs it first. A table that overflows evicts its own cells, so a flood on one policy cannot harm another.
 */
public final class CounterCacheManager<C extends CounterEntry> {

    public static final Duration SWEEP_INTERVAL = Duration.ofSeconds(5);

    private static final System.Logger LOG = System.getLogger(CounterCacheManager.class.getName());

    private final Map<String, CounterCache<C>> byPolicy = new ConcurrentHashMap<>();
    private final TimeSource time;
    private final long maxSize;
    private final BiFunction<String, CounterState, C> cellFactory;
    private final LongAdder evictions = new LongAdder();
    private final LogThrottle warnings = new LogThrottle(Duration.ofMinutes(10));

    public CounterCacheManager(TimeSource time, long maxSize, BiFunction<String, CounterState, C> cellFactory) {
        this.time = time;
        this.maxSize = maxSize;
        this.cellFactory = cellFactory;
    }

    /** The policy's table: a new one if its algorithm or period has changed. */
    public CounterCache<C> open(Limit base) {
        CounterCache<C> table = byPolicy.compute(
                base.policy(),
                (name, old) -> old != null && old.base().countsLike(base) ? old : new CounterCache<>(this, base));
        table.rebase(base);
        return table;
    }

    /** Runs an action with the cells of all demands locked, given in the demands' order. */
    public <T> T withLocked(
            List<CounterRequest> demands,
            Function<CounterRequest, CounterCache<C>> tableOf,
            Function<List<C>, T> action) {
        List<CounterCache<C>> tables = new ArrayList<>(demands.size());
        demands.forEach(demand -> tables.add(tableOf.apply(demand)));
        List<C> cells = lockAll(demands, tables);
        boolean grew = false;
        try {
            return action.apply(cells);
        } finally {
            for (int i = 0; i < cells.size(); i++) {
                grew |= tables.get(i).book(cells.get(i));
                cells.get(i).unlock();
            }
            if (grew) {
                tables.forEach(CounterCache::makeRoom);
            }
        }
    }

    private List<C> lockAll(List<CounterRequest> demands, List<CounterCache<C>> tables) {
        Integer[] order = new Integer[demands.size()];
        Arrays.setAll(order, i -> i);
        Arrays.sort(order, Comparator.comparing(demands::get, CounterRequest.LOCK_ORDER));
        while (true) {
            // Making a cell may evict others, so all are in hand before any is locked.
            List<C> cells = new ArrayList<>(order.length);
            for (int i = 0; i < order.length; i++) {
                cells.add(
                        tables.get(i).cell(demands.get(i).key(), demands.get(i).limit()));
            }
            int locked = 0;
            while (locked < order.length && cells.get(order[locked]).lock()) {
                locked++;
            }
            if (locked == order.length) {
                return cells;
            }
            while (locked > 0) {
                cells.get(order[--locked]).unlock();
            }
        }
    }

    public Collection<CounterCache<C>> all() {
        return byPolicy.values();
    }

    public void sweep() {
        all().forEach(CounterCache::sweep);
    }

    public void clear() {
        all().forEach(CounterCache::clear);
    }

    public long keys() {
        return all().stream().mapToLong(table -> table.cells().size()).sum();
    }

    public long evictions() {
        return evictions.sum();
    }

    boolean isOverBudget(CounterCache<C> table) {
        long reserve = reserve() - bytesForSummary();
        if (table.bytes() <= reserve) {
            return false;
        }
        long pooled = 0;
        for (CounterCache<C> each : all()) {
            pooled += Math.max(0, each.bytes() - reserve);
        }
        return pooled > maxSize / 2;
    }

    /** Which table makes room for this one: itself, unless a larger one is overflowing already. */
    CounterCache<C> yieldingTo(CounterCache<C> table) {
        CounterCache<C> yielding = table;
        for (CounterCache<C> each : all()) {
            if (each.isCrowded() && each.bytes() > yielding.bytes()) {
                yielding = each;
            }
        }
        return yielding;
    }

    long bytesForSummary() {
        return reserve() / 4;
    }

    private long reserve() {
        return maxSize / 2 / Math.max(1, byPolicy.size());
    }

    void evictedFrom(String policy) {
        evictions.increment();
        if (warnings.isDue()) {
            LOG.log(
                    Level.WARNING,
                    "The rate limiter''s memory is full, so policy ''{0}'' is dropping the clients that have used"
                            + " least. Raise rate-limit.local.max-size (now {1} bytes) unless this is a flood of keys.",
                    policy,
                    maxSize);
        }
    }

    C newCell(String key, CounterState usage) {
        return cellFactory.apply(key, usage);
    }

    long now() {
        return time.epochMicros();
    }
}
