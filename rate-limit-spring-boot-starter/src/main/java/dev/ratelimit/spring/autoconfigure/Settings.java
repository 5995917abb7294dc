package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.core.internal.distributed.DistributedSettings;
import dev.ratelimit.spring.internal.config.Durations;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.http.ProxySettings;
import dev.ratelimit.spring.internal.rule.RuleSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.core.env.Environment;
import org.springframework.util.unit.DataSize;

/** The properties, checked, and with the defaults that depend on the rest of the application. The bean holds those of the
 * start, and {@link LiveConfiguration} those in force. */
final class Settings {

    private static final DataSize SMALLEST_MAX_SIZE = DataSize.ofKilobytes(16);

    final RateLimitProperties properties;
    final List<ConfiguredPolicy> policies = new ArrayList<>();
    private final ProxySettings proxies;

    private final Environment environment;
    private final QuotaResolverBeans resolvers;

    /** Remembered, because the environment may change to values that a refresh rejects. */
    private final Map<String, String> placeholders = new ConcurrentHashMap<>();

    Settings(RateLimitProperties properties, Environment environment, QuotaResolverBeans resolvers) {
        this.properties = properties;
        this.resolvers = resolvers;
        this.environment = environment;
        ConfiguredPolicy.checkHeaders("rate-limit.headers", properties.headers());
        properties.policies().forEach((name, policy) -> {
            if (!isEnvironmentsSpellingOfAnother(name)) {
                policies.add(ConfiguredPolicy.of(name, policy, properties, resolvers));
            }
        });
        proxies = ProxyProperties.read(properties, environment);
        require(
                "ipv6-prefix",
                properties.ipv6Prefix(),
                properties.ipv6Prefix() >= 1 && properties.ipv6Prefix() <= 128,
                "from 1 to 128");
        require(
                "quota-refresh",
                properties.quotaRefresh(),
                quotaRefresh().toMillis() >= 1 && quotaRefresh().compareTo(Duration.ofDays(366)) <= 0,
                "from 1ms to 366d");
        require("max-waiting", maxWaiting(), maxWaiting() >= 0, "of 0 or more");
        DataSize maxSize = requireNonNullElse(properties.local().maxSize(), SMALLEST_MAX_SIZE);
        require("local.max-size", maxSize, maxSize.compareTo(SMALLEST_MAX_SIZE) >= 0, "of 16KB or more, with its unit");
        if (usesRedis()) {
            checkRedis(properties.redis());
        }
    }

    /** An environment variable spells the policy my-api as MYAPI, and Boot then binds it under both names. */
    private boolean isEnvironmentsSpellingOfAnother(String name) {
        return properties.policies().keySet().stream()
                .anyMatch(other -> !other.equals(name) && other.replace("-", "").equals(name));
    }

    /** The settings after a refresh. */
    Settings with(RateLimitProperties refreshed) {
        return new Settings(refreshed, environment, resolvers);
    }

    RuleSettings forRules() {
        return new RuleSettings(
                policies.stream()
                        .collect(Collectors.toMap(
                                configured -> configured.policy().name(), ConfiguredPolicy::definition)),
                pathPolicies().map(configured -> configured.policy().name()).collect(Collectors.toSet()),
                properties.algorithm(),
                properties.headers(),
                Setting.of("rate-limit.plan", properties.plan()),
                Setting.of("rate-limit.exempt", properties.exempt()),
                text -> placeholders.computeIfAbsent(text, environment::resolveRequiredPlaceholders));
    }

    /** To be called once the application's beans exist. */
    void checkResolvers() {
        policies.forEach(policy -> policy.checkResolver(resolvers));
    }

    Duration quotaRefresh() {
        return Durations.parse("rate-limit.quota-refresh", properties.quotaRefresh());
    }

    ProxySettings proxies() {
        return proxies;
    }

    private void checkRedis(RateLimitProperties.Redis redis) {
        require("redis.timeout", redis.timeout(), redis.timeout().toMillis() >= 1, "of 1ms or more");
        require(
                "redis.sync-interval",
                redis.syncInterval(),
                redis.syncInterval().toMillis() >= 1,
                "of 1ms or more");
        require(
                "redis.tolerance",
                redis.tolerance(),
                redis.tolerance() >= 0 && redis.tolerance() <= 1,
                "from 0 to 1, such as 0.1 for 10%");
        require("redis.min-instances", redis.minInstances(), redis.minInstances() >= 1, "of 1 or more");
        require(
                "redis.key-prefix",
                "'" + keyPrefix() + "'",
                keyPrefix().matches("[^{}]+"),
                "that is not empty and has no braces");
    }

    static InvalidRateLimitConfigurationException redisIsMissing(String reason) {
        return new InvalidRateLimitConfigurationException(
                "rate-limit.store", "it is redis, but " + reason, "Add the dependency spring-boot-starter-data-redis");
    }

    boolean usesRedis() {
        return properties.store() == RateLimitProperties.StoreType.REDIS;
    }

    String keyPrefix() {
        String stated = properties.redis().keyPrefix();
        String application = environment.getProperty("spring.application.name", "");
        if (stated == null && application.isBlank()) {
            throw new InvalidRateLimitConfigurationException(
                    "rate-limit.redis.key-prefix",
                    "it is not set and the application has no name, so applications"
                            + " on one Redis would count against each other",
                    "Set spring.application.name, or the prefix");
        }
        return requireNonNullElse(stated, "rate-limit:" + application);
    }

    DistributedSettings distributed() {
        RateLimitProperties.Redis redis = properties.redis();
        return new DistributedSettings(
                redis.timeout(), redis.onFailure(), redis.tolerance(), redis.syncInterval(), redis.minInstances());
    }

    int maxWaiting() {
        return requireNonNullElseGet(properties.maxWaiting(), () -> ServerLimits.defaultMaxWaiting(environment));
    }

    Stream<ConfiguredPolicy> pathPolicies() {
        return policies.stream().filter(ConfiguredPolicy::hasPaths);
    }

    Stream<ConfiguredPolicy> hostPolicies() {
        return policies.stream().filter(policy -> policy.definition().outbound());
    }

    Stream<ConfiguredPolicy> loginPolicies() {
        return policies.stream().filter(policy -> policy.properties().failedLogins());
    }

    boolean limitsLogins() {
        return properties.enabled() && loginPolicies().findAny().isPresent();
    }

    private static void require(String property, Object value, boolean holds, String range) {
        if (!holds) {
            throw new InvalidRateLimitConfigurationException(
                    "rate-limit." + property, value + " is not allowed", "Set a value " + range);
        }
    }
}
