package dev.ratelimit.benchmarks;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import io.github.bucket4j.Bandwidth;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import java.time.Duration;
import java.util.List;

/** The limiters that count in this process. */
final class LocalContenders {

    static final List<String> PEERS = List.of("bucket4j", "resilience4j", "guava");

    static final List<String> OTHER_ALGORITHMS =
            List.of("fixed-window", "sliding-window-counter", "sliding-window-log", "leaky-bucket");

    private static final int LARGEST_LOG = 100_000;

    private LocalContenders() {}

    /** A peer, the floor, or one of our algorithms, with a limit for a year. */
    static Contender create(String name, int limit) {
        return switch (name) {
            case "bucket4j" -> {
                Bandwidth bandwidth = Bandwidth.builder()
                        .capacity(limit)
                        .refillGreedy(limit, Contender.YEAR)
                        .build();
                yield Contender.keyed(
                        key -> Bucket.builder().addLimit(bandwidth).build(), bucket -> bucket.tryConsume(1), () -> {});
            }
            case "resilience4j" -> {
                RateLimiterConfig config = RateLimiterConfig.custom()
                        .limitForPeriod(limit)
                        .limitRefreshPeriod(Contender.YEAR)
                        .timeoutDuration(Duration.ZERO)
                        .build();
                yield Contender.keyed(
                        key -> io.github.resilience4j.ratelimiter.RateLimiter.of(key, config),
                        limiter -> limiter.acquirePermission(),
                        () -> {});
            }
            case "guava" -> {
                // It saves up one second's worth at most, so an ample limit must be a rate.
                double perSecond = limit > 1 ? Contender.AMPLE : 1.0 / Contender.YEAR.toSeconds();
                yield Contender.keyed(
                        key -> com.google.common.util.concurrent.RateLimiter.create(perSecond),
                        limiter -> limiter.tryAcquire(),
                        () -> {});
            }
            case Floor.NAME -> Floor.contender();
            default ->
                Contender.of(RateLimiters.builder()
                        .policy(policy(name, limit).build())
                        .build());
        };
    }

    /** The policy for one of our algorithms, or for {@link Contest#OURS}, which is the default one. */
    static Policy.Builder policy(String name, int limit) {
        Policy.Builder policy = Policy.builder(Contender.POLICY).limit(limit).period(Contender.YEAR);
        return switch (name) {
            case "fixed-window" -> policy.algorithm(Algorithm.FIXED_WINDOW);
            case "sliding-window-counter" -> policy.algorithm(Algorithm.SLIDING_WINDOW_COUNTER);
            case "sliding-window-log" ->
                limit > LARGEST_LOG
                        ? policy.algorithm(Algorithm.SLIDING_WINDOW_LOG)
                                .limit(LARGEST_LOG)
                                .period(Duration.ofMillis(1))
                        : policy.algorithm(Algorithm.SLIDING_WINDOW_LOG);
            case "leaky-bucket" -> policy.algorithm(Algorithm.LEAKY_BUCKET).maxWait(Contender.YEAR);
            default -> policy;
        };
    }
}
