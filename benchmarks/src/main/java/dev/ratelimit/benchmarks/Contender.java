package dev.ratelimit.benchmarks;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.time.Duration;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/** A limiter with one budget for each key, ready to be asked. */
record Contender(Predicate<String> limiter, AutoCloseable resources) {

    /** In a {@link #YEAR}: never used up in a run, and refilled at about 30 a second. */
    static final int AMPLE = 1_000_000_000;

    static final Duration YEAR = Duration.ofDays(365);

    static String key(int number) {
        return "ip:10." + (number >> 16) + "." + (number >> 8 & 255) + "." + (number & 255);
    }

    static String[] keys(int count) {
        return IntStream.range(0, count).mapToObj(Contender::key).toArray(String[]::new);
    }

    /** Gives each key its state. */
    void meet(Stream<String> keys) {
        Assert.state(keys.allMatch(limiter), "A new client was refused");
    }

    static Contender of(RateLimiters limiters, AutoCloseable resources) {
        RateLimiter limiter = limiters.get("p");
        return new Contender(key -> limiter.tryAcquire(key).allowed(), resources);
    }

    /** How the peers' docs keep a limiter for each key: in a bounded, expiring Caffeine cache. */
    static <T> Contender keyed(Function<String, T> create, Predicate<T> ask, AutoCloseable resources) {
        Cache<String, T> cache = Caffeine.newBuilder()
                .maximumSize(2_000_000)
                .expireAfterAccess(Duration.ofHours(1))
                .build();
        return new Contender(key -> ask.test(cache.get(key, create)), resources);
    }
}
