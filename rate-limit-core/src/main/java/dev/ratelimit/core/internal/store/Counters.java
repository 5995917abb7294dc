package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;

/** One policy's counters, one for each key. The limit comes with each call, since plans share counters. */
public interface Counters {

    /** The limit as this store applies it. Asked once for each plan. */
    default Limit adapt(Limit limit) {
        return limit;
    }

    /** Charges the cost if it fits. */
    Outcome acquire(Limit limit, String key, long cost);

    Outcome peek(Limit limit, String key);

    /** Charges the cost whether it fits or not. */
    Outcome charge(Limit limit, String key, long cost);

    /** Undoes the charge of an outcome that has a receipt. */
    void refund(Limit limit, Outcome outcome);

    void reset(Limit limit, String key);
}
