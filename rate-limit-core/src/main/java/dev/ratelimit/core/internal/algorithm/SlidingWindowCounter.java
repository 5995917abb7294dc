package dev.ratelimit.core.internal.algorithm;

/** The counts of two windows, of which the earlier weighs less and less as the later goes by. */
final class SlidingWindowCounter extends CounterState {

    /** The count of the window that holds {@link #at}. */
    private long current;

    private long previous;

    SlidingWindowCounter(Limit limit) {
        super(limit);
    }

    @Override
    long usedAt(Limit limit, long time) {
        long period = limit.period();
        long start = limit.windowStart(time);
        long weighed = ExactMath.mulDiv(countOf(limit, start - period), start + period - time, period - 1, period);
        return weighed + countOf(limit, start);
    }

    @Override
    long fallsTo(Limit limit, long most) {
        long period = limit.period();
        long end = limit.windowStart(at) + period;
        long later = capped(limit, current);
        long earlier = capped(limit, previous);
        if (later > most) {
            return end + period - ExactMath.mulDiv(most, period, 0, later);
        }
        return later + earlier <= most ? LONG_AGO : end - ExactMath.mulDiv(most - later, period, 0, earlier);
    }

    @Override
    void addAt(Limit limit, long time, long cost) {
        long start = limit.windowStart(time);
        long earlier = countOf(limit, start - limit.period());
        current = Math.min(countOf(limit, start) + cost, limit.maxUsage());
        previous = earlier;
    }

    @Override
    void takeBack(Limit limit, long time, long chargedAt, long cost) {
        if (chargedUnder.isLowerThan(limit)) {
            return; // the lower limit may have written this charge off already
        }
        long age = limit.windowStart(at) - limit.windowStart(chargedAt);
        if (age == 0) {
            current = Math.max(0, current - cost);
        } else if (age == limit.period()) {
            previous = Math.max(0, previous - cost);
        }
    }

    @Override
    void restore(CounterSnapshot snapshot) {
        current = snapshot.used();
        previous = snapshot.extra();
    }

    private long countOf(Limit limit, long windowStart) {
        long intoWindow = at - windowStart;
        if (intoWindow < 0 || intoWindow >= 2 * limit.period()) {
            return 0;
        }
        return capped(limit, intoWindow < limit.period() ? current : previous);
    }

    private long capped(Limit limit, long count) {
        return limit.isLowerThan(chargedUnder) ? Math.min(count, limit.capacity()) : count;
    }
}
