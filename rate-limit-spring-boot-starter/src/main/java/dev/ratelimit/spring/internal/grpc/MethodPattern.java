package dev.ratelimit.spring.internal.grpc;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.rule.ConfiguredPolicy;
import dev.ratelimit.spring.internal.support.Lists;
import java.util.List;

/** One entry of {@code grpc}: a method's full name, {@code service/*} or {@code *}. */
record MethodPattern(String text) {

    static final String HEALTH = "grpc.health.v1.Health/";

    static List<MethodPattern> allOf(ConfiguredPolicy policy) {
        return allOf(policy.location(), requireNonNull(policy.properties().grpc()));
    }

    static List<MethodPattern> allOf(String location, List<String> texts) {
        return Lists.map(texts, written -> {
            // Logs and proxies show a method as a path, with a slash in front.
            String text = written.strip().replaceFirst("^/", "");
            if (!text.matches("\\*|[^\\s/*]+/(\\*|[^\\s/*]+)")) {
                throw new InvalidRateLimitConfigurationException(
                        location + ".grpc",
                        "'" + written + "' is neither a method nor a wildcard",
                        "Write it like shop.Orders/Get, shop.Orders/* or *");
            }
            return new MethodPattern(text);
        });
    }

    boolean matches(String method) {
        if (text.equals("*")) {
            return !method.startsWith(HEALTH);
        }
        return text.endsWith("*") ? method.startsWith(text.substring(0, text.length() - 1)) : method.equals(text);
    }
}
