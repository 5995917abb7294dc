package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.spring.rule.HeaderFamily;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The settings under {@code rate-limit}.
 *
 * @param enabled Whether to limit at all. The configuration is checked either way.
 * @param store Where the counters are kept.
 * @param algorithm Algorithm of the policies and annotations that name none.
 * @param plan Expression that gives the caller's plan, for policies with plans.
 * @param headers Families of response headers to send. Retry-After is always sent.
 * @param trustedProxies Addresses and CIDR ranges whose X-Forwarded-For is believed, or "private".
 * @param ipv6Prefix Length of the network by which IPv6 clients are counted.
 * @param filterOrder Order of the filter that runs after authentication. Just after Spring Security unless set.
 * @param maxWaiting Most requests held at once. 100 unless set, or 10000 on virtual threads.
 * @param local Settings of this process's counters.
 * @param redis Settings of the Redis store. The connection is that of spring.data.redis.
 * @param policies Policies, by a name of lower-case letters, digits and dashes.
 */
@ConfigurationProperties(prefix = "rate-limit", ignoreUnknownFields = false)
public record RateLimitProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue("local") StoreType store,
        @DefaultValue("token-bucket") Algorithm algorithm,
        @Nullable String plan,
        @DefaultValue({"x-ratelimit", "ietf"}) Set<HeaderFamily> headers,
        @DefaultValue List<String> trustedProxies,
        @DefaultValue("56") int ipv6Prefix,
        @Nullable Integer filterOrder,
        @Nullable Integer maxWaiting,
        @DefaultValue Local local,
        @DefaultValue Redis redis,
        @DefaultValue Map<String, PolicyProperties> policies) {

    /** Where the counters are kept. */
    public enum StoreType {
        /** In this process. */
        LOCAL,
        /** In Redis, for all instances together. */
        REDIS
    }

    /**
     * The settings under {@code rate-limit.local}.
     *
     * @param maxSize Memory for counters. A tenth of the heap unless set.
     */
    public record Local(@Nullable DataSize maxSize) {}

    /**
     * The settings under {@code rate-limit.redis}.
     *
     * @param keyPrefix Start of every key. "rate-limit:" and the application's name unless set.
     * @param timeout Longest that a gate waits for Redis, connecting included.
     * @param onFailure What to do while Redis is out of reach.
     * @param tolerance Fraction of the capacity, 0 to 1, that all instances may overshoot by to decide without Redis.
     * @param syncInterval How often local decisions are reconciled.
     * @param minInstances Floor for the number of live instances, which is otherwise learned through Redis.
     */
    public record Redis(
            @Nullable String keyPrefix,
            @DefaultValue("250ms") Duration timeout,
            @DefaultValue("local") OnFailure onFailure,
            @DefaultValue("0") double tolerance,
            @DefaultValue("100ms") Duration syncInterval,
            @DefaultValue("1") int minInstances) {}
}
