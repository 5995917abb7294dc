package dev.ratelimit.benchmarks;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import io.github.bucket4j.Bandwidth;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The limiters that count in this process. */
final class LocalContenders {

    static final List<String> PEERS = List.of("bucket4j", "resilience4j", "guava");

    private LocalContenders() {}

    /** A peer, the floor, or one of our algorithms. */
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
                double perSecond = limit == Contender.AMPLE ? limit : (double) limit / Contender.YEAR.toSeconds();
                yield Contender.keyed(
                        key -> com.google.common.util.concurrent.RateLimiter.create(perSecond),
                        limiter -> limiter.tryAcquire(),
                        () -> {});
            }
            case "floor" -> floor();
            default -> ours(Algorithm.valueOf(name.toUpperCase(Locale.ROOT).replace('-', '_')), limit);
        };
    }

    private static Contender ours(Algorithm algorithm, int limit) {
        Policy.Builder policy =
                Policy.builder("p").algorithm(algorithm).limit(limit).period(Contender.YEAR);
        if (algorithm == Algorithm.SLIDING_WINDOW_LOG && limit == Contender.AMPLE) {
            policy.limit(100_000).period(Duration.ofMillis(1));
        } else if (algorithm == Algorithm.LEAKY_BUCKET) {
            policy.maxWait(Contender.YEAR);
        }
        RateLimiters limiters = RateLimiters.builder().policy(policy.build()).build();
        return Contender.of(limiters, limiters);
    }

    /** One clock read and one compare-and-set in an unbounded map. */
    private static Contender floor() {
        Map<String, AtomicLong> cells = new ConcurrentHashMap<>();
        return new Contender(
                key -> {
                    AtomicLong cell = cells.computeIfAbsent(key, absent -> new AtomicLong());
                    long now = System.nanoTime();
                    return cell.updateAndGet(due -> Math.max(due, now) + 1) != 0;
                },
                () -> {});
    }
}
