package dev.ratelimit.core;

import static java.time.Duration.ofDays;

import java.time.Duration;
import java.util.EnumSet;
import java.util.List;

/** Policies for tests. */
public final class Policies {

    /** The algorithms that limit a rate, and so have a period. */
    public static final List<Algorithm> RATE_ALGORITHMS =
            List.copyOf(EnumSet.complementOf(EnumSet.of(Algorithm.CONCURRENCY)));

    private Policies() {}

    public static Policy.Builder policy(Algorithm algorithm, long limit, Duration period) {
        return policy("p", algorithm, limit, period);
    }

    public static Policy.Builder policy(String name, Algorithm algorithm, long limit, Duration period) {
        return Policy.builder(name).algorithm(algorithm).limit(limit).period(period);
    }

    public static Policy.Builder concurrent(String name, long limit) {
        return Policy.builder(name).algorithm(Algorithm.CONCURRENCY).limit(limit);
    }

    /** A policy that admits its whole limit at once under every algorithm, and is slow to replenish. */
    public static Policy.Builder yearly(String name, Algorithm algorithm, long limit) {
        Policy.Builder builder = policy(name, algorithm, limit, ofDays(366));
        return algorithm == Algorithm.LEAKY_BUCKET ? builder.maxWait(ofDays(366)) : builder;
    }

    public static int admitted(RateLimiter limiter, String key, int attempts) {
        int admitted = 0;
        for (int i = 0; i < attempts; i++) {
            admitted += limiter.tryAcquire(key).allowed() ? 1 : 0;
        }
        return admitted;
    }
}
