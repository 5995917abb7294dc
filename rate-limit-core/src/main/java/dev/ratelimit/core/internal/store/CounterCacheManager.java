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

    /** Makes this the policy's own limit. If its algorithm or period has changed, the old counters are dropped. */
    public void register(Limit base) {
        all().removeIf(cache -> cache.base().policy().equals(base.policy())
                && !cache.base().counters().equals(base.counters()));
        cacheOf(base).rebase(base);
    }

    private CounterCache<C> cacheOf(Limit limit) {
        CounterCache<C> cache = byPolicy.get(limit.counters());
        return cache != null
                ? cache
                : byPolicy.computeIfAbsent(limit.counters(), name -> new CounterCache<>(this, limit));
    }

    public C entry(Limit limit, String key) {
        return cacheOf(limit).cell(key, limit);
    }

    public C lock(Limit limit, String key) {
        return cacheOf(limit).lock(key, limit);
    }

    public void unlock(Limit limit, C entry) {
        if (entry.bytes() == entry.booked) {
            entry.unlock();
        } else {
            cacheOf(limit).unlock(entry);
        }
    }

    public void reset(Limit limit, String key) {
        cacheOf(limit).reset(key);
    }

    public boolean isCrowded(Limit limit) {
        return cacheOf(limit).isCrowded();
    }

    /** Runs an action with the cells of all demands locked, given in the demands' order. */
    public <T> T withLocked(List<CounterRequest> demands, Function<List<C>, T> action) {
        if (demands.size() == 1) {
            C entry = lock(demands.get(0).limit(), demands.get(0).key());
            try {
                return action.apply(List.of(entry));
            } finally {
                unlock(demands.get(0).limit(), entry);
            }
        }
        List<CounterCache<C>> tables = new ArrayList<>(demands.size());
        demands.forEach(demand -> tables.add(cacheOf(demand.limit())));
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
        Arrays.sort(
                order,
                Comparator.comparing(
                        demands::get,
                        Comparator.comparing((CounterRequest request) ->
                                        request.limit().counters())
                                .thenComparing(CounterRequest::key)));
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

    C newCell(String key, CounterState state) {
        return cellFactory.apply(key, state);
    }

    long now() {
        return time.epochMicros();
    }
}
