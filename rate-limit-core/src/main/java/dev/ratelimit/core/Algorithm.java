package dev.ratelimit.core;

import java.util.Locale;

/** How a policy turns a limit and a period into decisions. */
public enum Algorithm {
    /** Counts in windows aligned to the Unix epoch or to a calendar. Up to twice the limit can pass around a boundary. */
    FIXED_WINDOW,
    /** Remembers each admission for one period. Exact over any period, at a memory cost that grows with the limit. */
    SLIDING_WINDOW_LOG,
    /** Adds the current window to the part of the previous one that the last period still covers. */
    SLIDING_WINDOW_COUNTER,
    /** Admits a burst, then the steady rate. */
    TOKEN_BUCKET,
    /** Holds requests and releases them evenly spaced. */
    LEAKY_BUCKET,
    /** Admits {@code limit} calls at a time, and has no period. Each call ends with {@link Decision#release}. */
    CONCURRENCY;

    /** Whether this algorithm has a {@code burst} and a {@code max-wait}. */
    public boolean isBucket() {
        return this == TOKEN_BUCKET || this == LEAKY_BUCKET;
    }

    /** The name as configuration spells it, such as {@code token-bucket}. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
