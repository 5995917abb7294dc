package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;

/** One policy's counters in this process. A charge's receipt is its cell, so a reset or an eviction voids it. */
record LocalCounters(CounterCache<CounterEntry> table, TimeSource time) implements Counters {

    @Override
    public Outcome acquire(Limit limit, String key, long cost) {
        CounterEntry cell;
        long now;
        do {
            cell = table.cell(key, limit);
            now = time.epochMicros(); // outside the lock, since the clock costs as much as the decision
        } while (!cell.lock());
        try {
            return cell.usage.acquire(limit, now, cost, cell);
        } finally {
            table.unlock(cell);
        }
    }

    @Override
    public Outcome peek(Limit limit, String key) {
        CounterEntry cell = table.lock(key, limit);
        try {
            return cell.usage.peek(limit, time.epochMicros(), 1);
        } finally {
            cell.unlock();
        }
    }

    @Override
    public Outcome charge(Limit limit, String key, long cost) {
        CounterEntry cell = table.lock(key, limit);
        try {
            return cell.usage.charge(limit, time.epochMicros(), cost, cell);
        } finally {
            table.unlock(cell);
        }
    }

    @Override
    public void refund(Limit limit, Outcome outcome) {
        if (outcome.receipt() instanceof CounterEntry cell && cell.lock()) {
            try {
                cell.usage.refund(limit, time.epochMicros(), outcome.chargedAt(), outcome.charged());
            } finally {
                cell.unlock();
            }
        }
    }

    @Override
    public void reset(Limit limit, String key) {
        table.reset(key);
    }
}
