package dev.ratelimit.benchmarks;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaSource;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.time.Duration;
import java.time.Period;
import java.time.ZoneId;
import java.util.List;
import java.util.function.Predicate;
import org.springframework.util.Assert;

/** Our decision with one feature in use. */
final class Features {
    static final String PLAIN = "plain";
    static final String SLOT = "acquire and release";
    static final String SETTLE = "reserve and settle";
    static final String TWICE = "two plain decisions";
    static final String CALENDAR = "calendar window";
    static final String THRESHOLDS = "calendar window with thresholds";
    static final List<String> ALL =
            List.of(PLAIN, "cached quota", "10,000 overrides", "ban rule", CALENDAR, THRESHOLDS, SLOT, SETTLE);

    private static final int OVERRIDES = 10_000;

    private Features() {}

    static Contender local(String name, int keys, long maxSize) {
        if (name.equals(Floor.NAME)) {
            return Floor.contender();
        }
        RateLimiters limiters = RateLimiters.builder()
                .maxSize(maxSize)
                .policy(policy(name, keys))
                .build();
        limiters.onThreshold(reached -> {}); // without a listener, thresholds are not checked
        return new Contender(use(name, limiters.get(Contender.POLICY), keys), () -> {
            Assert.state(limiters.status().evictions() == 0, "Clients were forgotten");
            limiters.close();
        });
    }

    static Policy policy(String name, int keys) {
        int limit = Contender.limitFor(keys);
        Policy.Builder plain = LocalContenders.policy(Contest.OURS, limit);
        return (switch (name) {
                    case "cached quota" -> plain.quotaResolver((policy, key) -> Quota.of(2L * limit));
                    case "ban rule" -> plain.ban(200, Duration.ofMinutes(1), Duration.ofMinutes(15));
                    case CALENDAR -> monthly(limit);
                    case THRESHOLDS -> monthly(limit).notifyAt(80, 100);
                    case SLOT ->
                        Policy.builder(Contender.POLICY)
                                .algorithm(Algorithm.CONCURRENCY)
                                .limit(100);
                    default -> plain;
                })
                .build();
    }

    private static Policy.Builder monthly(int limit) {
        return Policy.builder(Contender.POLICY)
                .limit(limit)
                .period(Period.ofMonths(1))
                .zone(ZoneId.of("Europe/Paris"));
    }

    static Predicate<String> use(String name, RateLimiter limiter, int keys) {
        return switch (name) {
            case "cached quota" -> key -> allowedBy(QuotaSource.RESOLVER, limiter.tryAcquire(key));
            case "10,000 overrides" -> overridden(limiter, keys);
            case SLOT ->
                key -> {
                    Decision decision = limiter.tryAcquire(key);
                    decision.release();
                    return decision.allowed();
                };
            case SETTLE ->
                key -> {
                    Decision decision = limiter.tryAcquire(key, 4);
                    decision.settle(1);
                    return decision.allowed();
                };
            case TWICE ->
                key -> {
                    Decision first = limiter.tryAcquire(key);
                    Decision second = limiter.tryAcquire(key);
                    return first.allowed() && second.allowed();
                };
            default -> key -> limiter.tryAcquire(key).allowed();
        };
    }

    /** No more overrides are allowed, so any further keys have none. */
    private static Predicate<String> overridden(RateLimiter limiter, int keys) {
        for (String key : Contender.keys(OVERRIDES)) {
            limiter.override(key, Quota.of(2L * Contender.limitFor(keys)), Duration.ofDays(1));
        }
        Assert.state(
                allowedBy(QuotaSource.OVERRIDE, limiter.tryAcquire(Contender.key(0))), "An override does not apply");
        return key -> limiter.tryAcquire(key).allowed();
    }

    private static boolean allowedBy(QuotaSource source, Decision decision) {
        return decision.allowed() && decision.policy().source() == source;
    }
}
