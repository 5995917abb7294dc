package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import java.util.Collections;
import java.util.List;

/** The store of an application that has limiting switched off, and the counters of an unlimited plan. */
public enum DisabledStore implements Store, Counters {
    INSTANCE;

    @Override
    public Counters open(Policy policy) {
        return this;
    }

    @Override
    public List<Outcome> acquireAll(List<CounterRequest> demands) {
        return Collections.nCopies(demands.size(), Outcome.UNLIMITED);
    }

    @Override
    public Outcome acquire(Limit limit, String key, long cost) {
        return Outcome.UNLIMITED;
    }

    @Override
    public Outcome peek(Limit limit, String key) {
        return Outcome.UNLIMITED;
    }

    @Override
    public Outcome charge(Limit limit, String key, long cost) {
        return Outcome.UNLIMITED;
    }

    @Override
    public void refund(Limit limit, Outcome outcome) {}

    @Override
    public void reset(Limit limit, String key) {}

    @Override
    public void resetAll() {}

    @Override
    public StoreStatus status() {
        return new StoreStatus("disabled", false, 1, 0, 0);
    }

    @Override
    public void close() {}
}
