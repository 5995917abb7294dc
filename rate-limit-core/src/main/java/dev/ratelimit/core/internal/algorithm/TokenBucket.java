package dev.ratelimit.core.internal.algorithm;

import static java.util.Objects.requireNonNull;

/** The level is the number of missing tokens. Anything above the capacity is reserved by requests that are waiting. */
final class TokenBucket extends Bucket {

    TokenBucket(Limit limit) {
        super(limit);
    }

    @Override
    Bucket newBucket(Limit limit) {
        return new TokenBucket(limit);
    }

    @Override
    long admitsAt(Limit limit, long cost) {
        long released = releasesAt(limit, cost);
        // Reservations must not pile up beyond what the arithmetic can hold.
        return limit.maxWait() == 0
                ? released
                : Math.max(released - limit.maxWait(), fallsTo(limit, Limit.MAX_USAGE - cost));
    }

    /**
     * A tolerant bucket admits as much again as its tolerance above the capacity. A charge that reaches Redis late also starts
     * to refill late, so without that slack a client that keeps within its limit could be refused.
     */
    @Override
    long releasesAt(Limit limit, long cost) {
        return fallsTo(limit, limit.capacity() + limit.tolerance() - cost);
    }

    @Override
    void takeBack(Limit limit, long time, long chargedAt, long cost) {
        long elapsed = Math.max(0, time - chargedAt);
        // A level that a lower limit has capped may not hold this charge.
        boolean fromThis = !chargedUnder.isLowerThan(limit) && holdsPartOf(this, time, elapsed, cost);
        boolean fromOther =
                other != null && other.chargedUnder.hasSameRate(limit) && holdsPartOf(other, time, elapsed, cost);
        if (fromThis || fromOther) {
            drainUntil(time);
        }
        if (fromThis) {
            subtractRest(this, elapsed, cost);
        }
        if (fromOther) {
            subtractRest(requireNonNull(other), elapsed, cost);
            other = other.used == 0 ? null : other;
        }
    }

    private static boolean holdsPartOf(Bucket level, long time, long elapsed, long cost) {
        return level.usedAt(level.chargedUnder, time) > 0 && refilled(level.chargedUnder, elapsed) < cost;
    }

    private static long refilled(Limit limit, long elapsed) {
        return ExactMath.mulDiv(elapsed, limit.count(), 0, limit.period());
    }

    /** Lowers a level by the part of a cost that has not refilled. */
    private static void subtractRest(Bucket level, long elapsed, long cost) {
        Limit limit = level.chargedUnder;
        long refilled = refilled(limit, elapsed);
        level.used -= cost - refilled;
        level.credit -= elapsed * limit.count() - refilled * limit.period();
        if (level.credit < 0) {
            level.credit += limit.period();
            level.used++;
        }
        if (level.used <= 0) {
            level.used = 0;
            level.credit = 0;
        }
    }
}
