package dev.ratelimit.core;

import java.util.List;

/** The two ways to ask for a decision, which must agree. */
public enum Api {
    BLOCKING,
    ASYNC;

    public Decision tryAcquire(RateLimiter limiter, String key, long cost) {
        return this == BLOCKING
                ? limiter.tryAcquire(key, cost)
                : limiter.tryAcquireAsync(key, cost).join();
    }

    public List<Decision> tryAcquireAll(RateLimiters limiters, Claim... claims) {
        return this == BLOCKING
                ? limiters.tryAcquireAll(claims)
                : limiters.tryAcquireAllAsync(claims).join();
    }
}
