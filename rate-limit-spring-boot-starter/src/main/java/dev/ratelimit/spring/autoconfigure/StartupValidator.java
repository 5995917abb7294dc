package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.method.MethodRules;
import dev.ratelimit.spring.internal.method.RateLimitAdvisor;
import dev.ratelimit.spring.internal.rule.InvalidRateLimitConfigurationException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;

/** Checks every annotation once all beans exist, and logs the active policies. */
record StartupValidator(Settings settings, RateLimiters limiters, RateLimitAdvisor advisor, MethodRules methodRules)
        implements SmartInitializingSingleton {

    private static final Log LOG = LogFactory.getLog(RateLimitAutoConfiguration.class);

    @Override
    public void afterSingletonsInstantiated() {
        advisor.checkAllBeans();
        settings.checkResolvers();
        if (settings.properties.enabled()
                && settings.usesRedis()
                && !limiters.status().store().equals("redis")) {
            throw new InvalidRateLimitConfigurationException(
                    "rate-limit.store",
                    "it is redis, but the application's own RateLimiters bean counts in this process only",
                    "Remove that bean, and call update(policy) on the provided one to add policies in code");
        }

        LOG.info(summary());
    }

    private String summary() {
        if (!settings.properties.enabled()) {
            return "Rate limiting is switched off";
        }
        Map<String, String> places = new HashMap<>();
        methodRules.methodsByPolicy().forEach((policy, methods) -> places.put(policy, String.join(", ", methods)));
        settings.pathPolicies()
                .forEach(configured -> places.put(configured.policy().name(), requests(configured.properties())));
        settings.loginPolicies()
                .forEach(login -> places.put(
                        login.policy().name(),
                        "failed logins, by " + login.properties().key()));
        List<Policy> policies = limiters.policies();
        return "Rate limits, in the " + limiters.status().store() + " store:" + (policies.isEmpty() ? " none" : "")
                + policies.stream()
                        .map(policy ->
                                "\n  " + policy + "; on " + places.getOrDefault(policy.name(), "calls from code"))
                        .collect(Collectors.joining());
    }

    private static String requests(PolicyProperties policy) {
        return (policy.methods().isEmpty() ? "" : String.join(",", policy.methods()) + " ")
                + String.join(", ", requireNonNull(policy.paths()))
                + (policy.excludePaths().isEmpty() ? "" : " except " + String.join(", ", policy.excludePaths()))
                + ", by " + requireNonNullElse(policy.key(), "client");
    }
}
