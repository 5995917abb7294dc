package dev.ratelimit.core;

import dev.ratelimit.core.internal.store.CounterRequest;

/** A policy, a key and a cost, to be decided together with others. {@link RateLimiter#claim} makes one. */
public final class Claim {

    final PolicyLimits limits;
    final CounterRequest request;

    Claim(PolicyLimits limits, CounterRequest request) {
        this.limits = limits;
        this.request = request;
    }

    /** Whether this claim can be admitted with a delay. */
    public boolean mayWait() {
        return request.limit().maxWait() > 0 && !request.limit().shadow() && !isUnlimited();
    }

    /** The same claim, except that it is refused and not charged where it would have to wait. */
    public Claim withoutWaiting() {
        return new Claim(limits, new CounterRequest(limits.limitWithoutWaiting(), request.key(), request.cost()));
    }

    boolean isUnlimited() {
        return limits.policy().unlimited();
    }
}
