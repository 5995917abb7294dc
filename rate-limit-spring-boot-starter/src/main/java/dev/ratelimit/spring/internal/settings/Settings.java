package dev.ratelimit.spring.internal.settings;

import static dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException.require;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.spring.internal.address.ProxyProperties;
import dev.ratelimit.spring.internal.address.ProxySettings;
import dev.ratelimit.spring.internal.config.Durations;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.properties.PolicyProperties;
import dev.ratelimit.spring.internal.properties.RateLimitProperties;
import dev.ratelimit.spring.internal.properties.ServerLimits;
import dev.ratelimit.spring.internal.rule.CallKind;
import dev.ratelimit.spring.internal.rule.ConfiguredPolicy;
import dev.ratelimit.spring.internal.rule.RuleSettings;
import dev.ratelimit.spring.internal.store.StoreSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.core.env.Environment;
import org.springframework.util.unit.DataSize;

/** The properties, checked, and with the defaults that depend on the rest of the application. The bean holds those of the
 * start, and {@link LiveConfiguration} those in force. */
public final class Settings {

    private static final DataSize SMALLEST_MAX_SIZE = DataSize.ofKilobytes(16);

    public final RateLimitProperties properties;
    public final List<ConfiguredPolicy> policies = new ArrayList<>();
    public final List<SheddingSettings> shedding = new ArrayList<>();
    public final StoreSettings stores;
    private final ProxySettings proxies;

    private final Environment environment;
    private final List<CallKind> kinds;
    private final QuotaResolverBeans resolvers;

    /** Remembered, because the environment may change to values that a refresh rejects. */
    private final Map<String, String> placeholders = new ConcurrentHashMap<>();

    public Settings(
            RateLimitProperties properties,
            Environment environment,
            List<CallKind> kinds,
            QuotaResolverBeans resolvers) {
        this.kinds = kinds;
        this.properties = properties;
        this.resolvers = resolvers;
        this.environment = environment;
        PolicyReader.checkHeaders("rate-limit.headers", properties.headers());
        properties.policies().forEach((name, policy) -> {
            if (!isEnvironmentsSpellingOfAnother(name, properties.policies().keySet())) {
                policies.add(PolicyReader.read(name, policy, properties, kinds, resolvers));
            }
        });
        properties.loadShedding().forEach((name, entry) -> {
            if (!isEnvironmentsSpellingOfAnother(name, properties.loadShedding().keySet())) {
                shedding.add(SheddingSettings.read(name, entry, kinds));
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
        stores = new StoreSettings(properties, environment);
        stores.inUse().forEach(stores::check);
        policies.forEach(each -> StoreSettings.checkPolicy(
                each.policy().store().orElse(properties.store()), each.location(), each.policy()));
    }

    /** An environment variable spells the policy my-api as MYAPI, and Boot then binds it under both names. */
    private static boolean isEnvironmentsSpellingOfAnother(String name, Set<String> names) {
        return names.stream()
                .anyMatch(other -> !other.equals(name) && other.replace("-", "").equals(name));
    }

    /** The settings after a refresh. */
    Settings with(RateLimitProperties refreshed) {
        return new Settings(refreshed, environment, kinds, resolvers);
    }

    RuleSettings forRules() {
        return new RuleSettings(
                policies.stream()
                        .collect(Collectors.toMap(
                                configured -> configured.policy().name(), ConfiguredPolicy::definition)),
                properties.algorithm(),
                properties.headers(),
                Setting.of("rate-limit.plan", properties.plan()),
                Setting.of("rate-limit.exempt", properties.exempt()),
                this::showsKeys,
                text -> placeholders.computeIfAbsent(text, environment::resolveRequiredPlaceholders));
    }

    private boolean showsKeys(String policy) {
        PolicyProperties configured = properties.policies().get(policy);
        return requireNonNullElse(configured == null ? null : configured.showKeys(), properties.showKeys());
    }

    /** To be called once the application's beans exist. */
    public void checkResolvers() {
        for (ConfiguredPolicy policy : policies) {
            String bean = policy.properties().quotaResolver();
            if (bean != null) {
                resolvers.check(policy.location() + ".quota-resolver", bean.strip());
            }
        }
    }

    public Duration quotaRefresh() {
        return Durations.parse("rate-limit.quota-refresh", properties.quotaRefresh());
    }

    public ProxySettings proxies() {
        return proxies;
    }

    public int maxWaiting() {
        return requireNonNullElseGet(properties.maxWaiting(), () -> ServerLimits.defaultMaxWaiting(environment));
    }

    public Stream<ConfiguredPolicy> policiesOf(Class<? extends CallKind> kind) {
        return policies.stream().filter(policy -> kind.isInstance(policy.kind()));
    }

    /** Whether any calls of a kind are limited. */
    public boolean uses(Class<? extends CallKind> kind) {
        return properties.enabled() && policiesOf(kind).findAny().isPresent();
    }
}
