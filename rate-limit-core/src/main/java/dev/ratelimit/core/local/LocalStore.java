package dev.ratelimit.core.local;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.algorithm.Limit;
import dev.ratelimit.core.algorithm.Outcome;
import dev.ratelimit.core.store.Background;
import dev.ratelimit.core.store.Counters;
import dev.ratelimit.core.store.Demand;
import dev.ratelimit.core.store.Store;
import java.util.ArrayList;
import java.util.List;

/** Keeps the counters in this process. */
public final class LocalStore implements Store {

    private final TimeSource time;
    private final Tables<Cell> tables;
    private final Background background = new Background("rate-limit-sweeper");

    public LocalStore(TimeSource time, long maxSize) {
        this.time = time;
        tables = new Tables<>(time, maxSize, (key, usage) -> new Cell(usage));
        background.every(Tables.SWEEP_INTERVAL, this::sweep);
    }

    @Override
    public Counters open(Policy policy) {
        return new LocalCounters(tables.open(Limit.of(policy)), time);
    }

    @Override
    public List<Outcome> acquireAll(List<Demand> demands) {
        return tables.withLocked(demands, demand -> ((LocalCounters) demand.counters()).table(), cells -> {
            long now = time.epochMicros();
            boolean admitted = true;
            for (int i = 0; i < cells.size(); i++) {
                Demand demand = demands.get(i);
                admitted &= demand.limit().shadow() || cells.get(i).usage.fits(demand.limit(), now, demand.cost());
            }
            List<Outcome> outcomes = new ArrayList<>(cells.size());
            for (int i = 0; i < cells.size(); i++) {
                Demand demand = demands.get(i);
                Cell cell = cells.get(i);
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
