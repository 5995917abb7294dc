package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.client.Host;
import dev.ratelimit.spring.internal.client.OutboundLimiter;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.rule.VariableScope;
import java.util.List;
import org.springframework.util.ClassUtils;

/** Reads the policies that have {@code hosts}. */
final class OutboundPolicies {

    private OutboundPolicies() {}

    /** Checks a policy, and tells whether it has hosts. */
    static boolean check(String location, PolicyProperties properties) {
        List<String> hosts = properties.hosts();
        if (hosts == null) {
            return false;
        }
        if (hosts.isEmpty()) {
            throw new InvalidRateLimitConfigurationException(
                    location + ".hosts", "the value is empty", "Name a host, such as api.example.com, or remove it");
        }
        hosts.forEach(host -> Host.pattern(location + ".hosts", host));
        Setting key = Setting.of(location + ".key", properties.key());
        String inbound = properties.paths() != null
                ? "paths"
                : properties.failedLogins() ? "failed-logins" : key != null && key.is("ip") ? "key: ip" : null;
        if (inbound != null) {
            throw new InvalidRateLimitConfigurationException(
                    location,
                    "hosts is for the calls that this application makes, and " + inbound
                            + " for those that it receives",
                    "Keep one of the two");
        }
        if (OutboundConfiguration.CUSTOMIZERS.stream().noneMatch(name -> ClassUtils.isPresent(name, null))) {
            throw new InvalidRateLimitConfigurationException(
                    location + ".hosts",
                    "this application has none of Boot's HTTP client builders",
                    "Add spring-boot-starter-restclient or spring-boot-starter-webclient, and make your clients from the builder that it provides");
        }
        return true;
    }

    static OutboundLimiter.HostRule ruleOf(ConfiguredPolicy configured, RuleFactory rules) {
        List<Host> hosts = requireNonNull(configured.properties().hosts()).stream()
                .map(host -> Host.pattern(configured.location() + ".hosts", host))
                .toList();
        return new OutboundLimiter.HostRule(hosts, configured.toRule(rules, VariableScope.NONE));
    }
}
