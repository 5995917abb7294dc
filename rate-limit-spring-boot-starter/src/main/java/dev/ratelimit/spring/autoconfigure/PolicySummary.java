package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.method.MethodRules;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Lists each policy and where it applies, for the log. */
final class PolicySummary {

    private PolicySummary() {}

    static String of(Settings settings, RateLimiters limiters, MethodRules methodRules) {
        if (limiters.status().store().equals("disabled")) {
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
        settings.hostPolicies()
                .forEach(outbound -> places.put(
                        outbound.policy().name(),
                        "calls to "
                                + String.join(
                                        ", ",
                                        requireNonNull(outbound.properties().hosts()))));
        List<Policy> policies = limiters.policies();
        return "Rate limits, in the " + limiters.status().store() + " store:" + (policies.isEmpty() ? " none" : "")
                + policies.stream()
                        .map(policy -> policy.unlimited()
                                ? "\n  " + policy.name() + ": switched off"
                                : "\n  " + policy + "; on " + places.getOrDefault(policy.name(), "calls from code"))
                        .collect(Collectors.joining());
    }

    private static String requests(PolicyProperties policy) {
        return (policy.methods().isEmpty() ? "" : String.join(",", policy.methods()) + " ")
                + String.join(", ", requireNonNull(policy.paths()))
                + (policy.excludePaths().isEmpty() ? "" : " except " + String.join(", ", policy.excludePaths()))
                + ", by " + requireNonNullElse(policy.key(), "client");
    }
}
