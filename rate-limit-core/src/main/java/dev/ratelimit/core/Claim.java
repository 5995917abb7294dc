package dev.ratelimit.core;

/** A policy, a key and a cost, to be decided together with others. {@link RateLimiter#claim} makes one. */
public final class Claim {

    /** The limits of the caller's plan. The key may turn out to have others. */
    final PolicyLimits limits;

    final String key;
    final long cost;
    final boolean waits;

    Claim(PolicyLimits limits, String key, long cost, boolean waits) {
        this.limits = limits;
        this.key = key;
        this.cost = cost;
        this.waits = waits;
    }

    static long checkCost(long cost) {
        if (cost < 0) {
            throw new IllegalArgumentException("A cost cannot be negative: " + cost);
        }
        return cost;
    }

    /** Whether this claim can be admitted with a delay. */
    public boolean mayWait() {
        return waits
                && limits.limit.maxWait() > 0
                && !limits.limit.shadow()
                && !(limits.policy.unlimited() && limits.isSameForAllKeys());
    }

    /** The same claim, except that it is refused and not charged where it would have to wait. */
    public Claim withoutWaiting() {
        return new Claim(limits, key, cost, false);
    }
}
