package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.TimeSource;

/** How many instances share the limits, and whether they all know of this one yet. */
final class InstanceCounter {

    /** Two heartbeats and a margin. */
    private static final long SETTLING_TIME = 2_500_000;

    private final int fewest;
    private final TimeSource time;
    private volatile int instances;
    private volatile boolean settled;
    private long settlesAt = Long.MAX_VALUE;

    InstanceCounter(int fewest, TimeSource time) {
        this.fewest = fewest;
        this.time = time;
        instances = fewest;
    }

    int instances() {
        return instances;
    }

    /** Until then, the shares of the others leave no room for this instance's. */
    boolean isSettled() {
        return settled;
    }

    synchronized void count(CounterBackend.Headcount headcount) {
        boolean first = settlesAt == Long.MAX_VALUE;
        if (first && headcount.instances() == 1) {
            settlesAt = Long.MIN_VALUE;
        } else if (first || headcount.joined()) {
            unsettle();
        }
        settled = time.epochMicros() >= settlesAt;
        // After Redis has lost its data, the first counts are too low.
        instances = Math.max(headcount.instances(), settled ? fewest : instances);
    }

    synchronized void unsettle() {
        settled = false;
        settlesAt = time.epochMicros() + SETTLING_TIME;
    }
}
