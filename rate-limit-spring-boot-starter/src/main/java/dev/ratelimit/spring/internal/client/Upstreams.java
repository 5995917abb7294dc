package dev.ratelimit.spring.internal.client;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.internal.support.HashedKey;
import org.jspecify.annotations.Nullable;

/** What this instance remembers of the APIs that it calls. */
final class Upstreams {

    private static final int MAX_ENTRIES = 10_000;

    private final Cache<HashedKey, Traffic> traffic = boundedCache();
    private final Cache<HashedKey, String> resources = boundedCache();

    private static <V> Cache<HashedKey, V> boundedCache() {
        return Caffeine.newBuilder()
                .maximumSize(MAX_ENTRIES)
                .executor(Runnable::run)
                .build();
    }

    Traffic traffic(RateLimiter limiter, String pauseKey) {
        return traffic.get(HashedKey.of(limiter.policy().name() + " " + pauseKey), key -> new Traffic());
    }

    /** The resource that the last response from a route named. */
    @Nullable
    String resourceOf(String route) {
        return resources.asMap().isEmpty() ? null : resources.getIfPresent(HashedKey.of(route));
    }

    void learnResource(String route, String resource) {
        resources.put(HashedKey.of(route), resource);
    }
}
