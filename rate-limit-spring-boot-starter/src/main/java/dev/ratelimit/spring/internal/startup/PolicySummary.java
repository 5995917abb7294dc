package dev.ratelimit.spring.internal.startup;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.method.MethodRules;
import dev.ratelimit.spring.internal.settings.Settings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Lists each policy and load shedder, and where it applies, for the log. */
public final class PolicySummary {

    private PolicySummary() {}

    public static String of(Settings settings, RateLimiters limiters, MethodRules methodRules) {
        if (limiters.status().store().equals("disabled")) {
            return "Rate limiting is switched off";
        }
        Map<String, String> places = new HashMap<>();
        methodRules.methodsByPolicy().forEach((policy, methods) -> places.put(policy, String.join(", ", methods)));
        settings.policies.stream()
                .filter(configured -> configured.kind().selects(configured.properties()))
                .forEach(configured ->
                        places.put(configured.policy().name(), configured.kind().describe(configured.properties())));
        List<Policy> policies = limiters.policies();
        return "Rate limits, in the " + limiters.status().store()
                + (limiters.statuses().size() > 1 ? " store by default:" : " store:")
                + (policies.isEmpty() ? " none" : "")
                + policies.stream()
                        .map(policy -> policy.unlimited()
                                ? "\n  " + policy.name() + ": switched off"
                                : "\n  " + policy + "; on " + places.getOrDefault(policy.name(), "calls from code"))
                        .collect(Collectors.joining())
                + (settings.shedding.isEmpty() ? "" : "\nLoad shedding:")
                + settings.shedding.stream()
                        .map(entry -> "\n  " + entry.name() + ": "
                                + (entry.properties().enabled() ? entry.describe() : "switched off"))
                        .collect(Collectors.joining());
    }
}
