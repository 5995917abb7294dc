package dev.ratelimit.spring.internal.properties;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.StoreType;
import dev.ratelimit.core.internal.jdbc.JdbcSettings.InitializeSchema;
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
 * @param store Where the counters are kept, unless a policy names its own store.
 * @param algorithm Algorithm of the policies and annotations that name none.
 * @param plan Expression for the name of the caller's plan. It is used by the policies that have plans.
 * @param exempt Expression for whether a request skips every policy, except those with failed-logins or hosts.
 * @param quotaRefresh How long a quota resolver's answer is used before it is asked again, with a unit.
 * @param headers Families of response headers to send. Retry-After is always sent.
 * @param showKeys Whether keys from expressions may be shown by the actuator and stored in usage records. Such a key may
 *     be a secret, such as an API key.
 * @param trustedProxies Addresses and CIDR ranges of the proxies that may name the client, or "private".
 * @param clientAddressHeader Header in which a CDN or proxy names the client, such as CF-Connecting-IP. It is believed
 *     only from trusted proxies.
 * @param ipv6Prefix Prefix length of the IPv6 network that counts as one client.
 * @param filterOrder Order of the filter that runs after authentication. Defaults to just after Spring Security.
 * @param maxWaiting Maximum number of requests that are held at once. Defaults to half of the server's threads but at most
 *     100, or to 10000 on virtual threads. Reactive calls may be another 10000.
 * @param local Settings of this process's counters.
 * @param redis Settings of the Redis store. The connection is that of spring.data.redis.
 * @param jdbc Settings of the SQL store. The connection is that of spring.datasource.
 * @param policies Policies, by a name of lower-case letters, digits and dashes.
 * @param loadShedding Load shedders, by a name of lower-case letters, digits and dashes. Each guards one resource.
 */
@ConfigurationProperties(prefix = "rate-limit", ignoreUnknownFields = false)
public record RateLimitProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue("local") StoreType store,
        @DefaultValue("token-bucket") Algorithm algorithm,
        @Nullable String plan,
        @Nullable String exempt,
        @DefaultValue("1m") String quotaRefresh,
        @DefaultValue({"x-ratelimit", "ietf"}) Set<HeaderFamily> headers,
        boolean showKeys,
        @DefaultValue List<String> trustedProxies,
        @Nullable String clientAddressHeader,
        @DefaultValue("56") int ipv6Prefix,
        @Nullable Integer filterOrder,
        @Nullable Integer maxWaiting,
        @DefaultValue Local local,
        @DefaultValue Redis redis,
        @DefaultValue Jdbc jdbc,
        @DefaultValue Map<String, PolicyProperties> policies,
        @DefaultValue Map<String, SheddingProperties> loadShedding) {

    /** The settings that every shared store has. */
    public interface SharedStore {

        Duration timeout();

        OnFailure onFailure();

        double tolerance();

        Duration syncInterval();

        int minInstances();
    }

    /**
     * The settings under {@code rate-limit.local}.
     *
     * @param maxSize Maximum memory for counters. Defaults to a tenth of the heap.
     */
    public record Local(@Nullable DataSize maxSize) {}

    /**
     * The settings under {@code rate-limit.redis}.
     *
     * @param keyPrefix Prefix of every Redis key. Defaults to "rate-limit:" followed by the application's name.
     * @param timeout Longest time that a decision waits for Redis, including the time to connect.
     * @param onFailure What to do while Redis is unreachable.
     * @param tolerance Fraction of the capacity, from 0 to 1, by which all instances together may exceed a limit. In
     *     return, most decisions need no call to Redis.
     * @param syncInterval How often usage that was admitted locally is sent to Redis.
     * @param minInstances Minimum number of instances to assume. The actual number is learned through Redis.
     */
    public record Redis(
            @Nullable String keyPrefix,
            @DefaultValue("250ms") Duration timeout,
            @DefaultValue("local") OnFailure onFailure,
            @DefaultValue("0") double tolerance,
            @DefaultValue("100ms") Duration syncInterval,
            @DefaultValue("1") int minInstances)
            implements SharedStore {}

    /**
     * The settings under {@code rate-limit.jdbc}.
     *
     * @param initializeSchema In which databases to create the tables that are missing.
     * @param tablePrefix Start of every table's name. It may include a schema, as in "limits.rl_".
     * @param namespace Name that keeps this application's limits apart from others in the same tables. Defaults to the
     *     application's name.
     * @param timeout Longest time that a decision waits for the database, including the time to connect.
     * @param onFailure What to do while the database is unreachable.
     * @param tolerance Fraction of the capacity, from 0 to 1, by which all instances together may exceed a limit. In
     *     return, most decisions need no transaction.
     * @param syncInterval How often usage that was admitted locally is written to the database.
     * @param minInstances Minimum number of instances to assume. The actual number is learned through the database.
     */
    public record Jdbc(
            @DefaultValue("embedded") InitializeSchema initializeSchema,
            @DefaultValue("rate_limit_") String tablePrefix,
            @Nullable String namespace,
            @DefaultValue("1s") Duration timeout,
            @DefaultValue("local") OnFailure onFailure,
            @DefaultValue("0") double tolerance,
            @DefaultValue("100ms") Duration syncInterval,
            @DefaultValue("1") int minInstances)
            implements SharedStore {}
}
