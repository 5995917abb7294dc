package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Outcome;
import java.util.List;

/** Keeps the counters of all policies. */
public interface Store extends AutoCloseable {

    /** The counters of a policy: the same as before, unless its algorithm or period has changed. */
    Counters open(Policy policy);

    /**
     * Charges all demands or none; a shadow is charged with the others if it fits, and stops nothing if it does not.
     * No two demands share a counter.
     */
    List<Outcome> acquireAll(List<CounterRequest> demands);

    void resetAll();

    StoreStatus status();

    @Override
    void close();

    /** Makes a store with this process's clock and the bytes that it may use. */
    @FunctionalInterface
    interface Factory {
        Store create(TimeSource time, long maxSize);
    }
}
