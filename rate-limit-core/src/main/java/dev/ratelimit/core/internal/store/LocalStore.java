package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.support.BackgroundThread;
import java.util.ArrayList;
import java.util.List;

/** Keeps the counters in this process. */
public final class LocalStore implements Store {

    private final TimeSource time;
    private final CounterCacheManager<CounterEntry> tables;
    private final BackgroundThread background = new BackgroundThread("rate-limit-sweeper");

    public LocalStore(TimeSource time, long maxSize) {
        this.time = time;
        tables = new CounterCacheManager<>(time, maxSize, (key, usage) -> new CounterEntry(usage));
        background.every(CounterCacheManager.SWEEP_INTERVAL, this::sweep);
    }

    @Override
    public Counters open(Policy policy) {
        return new LocalCounters(tables.open(Limit.of(policy)), time);
    }

    @Override
    public List<Outcome> acquireAll(List<CounterRequest> demands) {
        return tables.withLocked(demands, demand -> ((LocalCounters) demand.counters()).table(), cells -> {
            long now = time.epochMicros();
            boolean admitted = true;
            for (int i = 0; i < cells.size(); i++) {
                CounterRequest demand = demands.get(i);
                admitted &= demand.limit().shadow() || cells.get(i).usage.fits(demand.limit(), now, demand.cost());
            }
            List<Outcome> outcomes = new ArrayList<>(cells.size());
            for (int i = 0; i < cells.size(); i++) {
                CounterRequest demand = demands.get(i);
                CounterEntry cell = cells.get(i);
                outcomes.add(
                        admitted
                                ? cell.usage.acquire(demand.limit(), now, demand.cost(), cell)
                                : cell.usage.peek(demand.limit(), now, demand.cost()));
            }
            return outcomes;
        });
    }

    void sweep() {
        tables.sweep();
    }

    @Override
    public void resetAll() {
        tables.clear();
    }

    @Override
    public StoreStatus status() {
        return new StoreStatus("local", false, 1, tables.keys(), tables.evictions());
    }

    @Override
    public void close() {
        background.close();
    }
}
