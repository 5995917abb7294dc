package dev.ratelimit.core.internal.algorithm;

/** The level is the tokens that are missing. Above the capacity, they are reserved by requests that wait for them. */
final class TokenBucket extends Bucket {

    TokenBucket(Limit limit) {
        super(limit);
    }

    @Override
    long admitsAt(Limit limit, long cost) {
        return Math.max(releasesAt(limit, cost) - limit.maxWait(), fallsTo(limit, Limit.MAX_USAGE - cost));
    }

    @Override
    long releasesAt(Limit limit, long cost) {
        return fallsTo(limit, limit.capacity() + limit.slack() - cost);
    }

    @Override
    void takeBack(Limit limit, long time, long chargedAt, long cost) {
        long elapsed = Math.max(0, time - chargedAt);
        long refilled = ExactMath.mulDiv(elapsed, chargedUnder.count(), 0, limit.period());
        // A lower limit may have written this charge off already.
        if (refilled >= cost || chargedUnder.isLowerThan(limit)) {
            return;
        }
        drain(chargedUnder, time);
        at = time;
        used -= cost - refilled;
        credit -= elapsed * chargedUnder.count() - refilled * limit.period();
        if (credit < 0) {
            credit += limit.period();
            used++;
        }
        if (used <= 0) {
            used = 0;
            credit = 0;
        }
    }
}
