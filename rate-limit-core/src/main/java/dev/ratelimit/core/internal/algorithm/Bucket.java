package dev.ratelimit.core.internal.algorithm;

/**
 * A level that drains at count ÷ period. It is kept as {@code used - credit / period}, so that no fraction is lost and
 * the level still means the same under another limit.
 */
abstract class Bucket extends CounterState {

    long used;
    long credit;

    Bucket(Limit limit) {
        super(limit);
    }

    @Override
    final long usedAt(Limit limit, long time) {
        return Math.max(0, whole(limit) - (time == at ? 0 : drainedBy(limit, time)));
    }

    @Override
    final long fallsTo(Limit limit, long most) {
        long excess = whole(limit) - most;
        return excess <= 0
                ? LONG_AGO
                : at + ExactMath.mulDiv(excess, limit.period(), limit.count() - 1 - credit(limit), limit.count());
    }

    @Override
    final void addAt(Limit limit, long time, long cost) {
        drain(limit, time);
        used += cost;
        if (used > limit.maxUsage()) {
            used = limit.maxUsage();
            credit = 0;
        }
    }

    @Override
    final void restore(CounterSnapshot snapshot) {
        used = snapshot.used();
        credit = snapshot.extra();
    }

    /** Brings the level, but not {@link #at}, to the given time. */
    final void drain(Limit limit, long time) {
        long whole = whole(limit);
        long drained = whole == 0 ? 0 : drainedBy(limit, time);
        credit = drained >= whole ? 0 : (time - at) * limit.count() + credit(limit) - drained * limit.period();
        used = Math.max(0, whole - drained);
    }

    final long drainedBy(Limit limit, long time) {
        return ExactMath.mulDiv(time - at, limit.count(), credit(limit), limit.period());
    }

    final long whole(Limit limit) {
        return isCapped(limit) ? limit.capacity() : used;
    }

    private long credit(Limit limit) {
        return isCapped(limit) ? 0 : credit;
    }

    /** A lowered limit leaves at most one capacity of debt. */
    private boolean isCapped(Limit limit) {
        return used > limit.capacity() && limit.isLowerThan(chargedUnder);
    }
}
