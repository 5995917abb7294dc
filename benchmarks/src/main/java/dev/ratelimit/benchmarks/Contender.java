package dev.ratelimit.benchmarks;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.springframework.util.Assert;

/** A limiter with one budget for each key. Both ways of asking it say whether the call went the intended way. */
record Contender(Predicate<String> limiter, Function<String, CompletionStage<Boolean>> async, AutoCloseable resources) {
    static final String POLICY = "p";
    static final int AMPLE = 1_000_000_000;
    static final Duration YEAR = Duration.ofDays(365);

    Contender(Predicate<String> limiter, AutoCloseable resources) {
        this(limiter, key -> CompletableFuture.failedFuture(new UnsupportedOperationException()), resources);
    }

    /** For a {@link #YEAR}: too much to use up in a run, and refilled so slowly that no client is forgotten between turns. */
    static int limitFor(int keys) {
        return AMPLE / keys;
    }

    static String key(int number) {
        return "ip:10." + (number >> 16) + "." + (number >> 8 & 255) + "." + (number & 255);
    }

    static String address(String key) {
        return key.substring("ip:".length());
    }

    static String[] keys(int count) {
        return IntStream.range(0, count).mapToObj(Contender::key).toArray(String[]::new);
    }

    static Contender of(RateLimiters limiters) {
        return of(limiters, limiters);
    }

    static Contender of(RateLimiters limiters, AutoCloseable resources) {
        RateLimiter limiter = limiters.get(POLICY);
        return new Contender(
                key -> limiter.tryAcquire(key).allowed(),
                key -> limiter.tryAcquireAsync(key).thenApply(decision -> decision.allowed()),
                resources);
    }

    static <T> Contender keyed(Function<String, T> create, Predicate<T> ask, AutoCloseable resources) {
        Function<String, T> limiters = cached(create);
        return new Contender(key -> ask.test(limiters.apply(key)), resources);
    }

    /** How the peers' docs keep a limiter for each key: in a bounded, expiring Caffeine cache. */
    static <T> Function<String, T> cached(Function<String, T> create) {
        Cache<String, T> cache = Caffeine.newBuilder()
                .maximumSize(2_000_000)
                .expireAfterAccess(Duration.ofHours(1))
                .build();
        return key -> cache.get(key, create);
    }

    /** Uses up the limit of 1 that the first key has, and from then on intends a refusal. */
    Contender spent() {
        Assert.state(limiter.test(key(0)), "A new client was refused");
        return new Contender(limiter.negate(), resources);
    }
}
