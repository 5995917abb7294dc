package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Policy;
import dev.ratelimit.spring.rule.Durations;
import dev.ratelimit.spring.rule.HeaderFamily;
import dev.ratelimit.spring.rule.Mistake;
import dev.ratelimit.spring.rule.Terms;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One entry of {@code rate-limit.policies}, checked. */
record ConfiguredPolicy(String place, PolicyProperties properties, Policy policy, Terms terms) {

    static ConfiguredPolicy of(String name, PolicyProperties properties, RateLimitProperties global) {
        String place = "rate-limit.policies." + name;
        checkPaths(place, properties, global);
        Set<HeaderFamily> headers = properties.headers();
        Terms terms = new Terms(
                Terms.Text.of(place + ".key", properties.key()),
                Terms.Text.of(place + ".cost", properties.cost()),
                Terms.Text.of(place + ".when", properties.when()),
                Terms.Text.of(place + ".refund-when", properties.refundWhen()),
                headers == null ? global.headers() : checkHeaders(place + ".headers", headers));
        Policy.Builder builder = Policy.builder(name)
                .algorithm(requireNonNullElse(properties.algorithm(), global.algorithm()))
                .shadow(properties.shadow());
        ifSet(properties.limit(), limit -> builder.limit(whole(place + ".limit", limit)));
        ifSet(properties.burst(), burst -> builder.burst(whole(place + ".burst", burst)));
        ifSet(properties.period(), period -> builder.period(Durations.parse(place + ".period", period)));
        ifSet(properties.maxWait(), maxWait -> builder.maxWait(Durations.parse(place + ".max-wait", maxWait)));
        ifSet(properties.tolerance(), builder::tolerance);
        ifSet(properties.onFailure(), builder::onFailure);
        long baseLimit = Mistake.build(place, builder).limit();
        properties.plans().forEach((plan, quota) -> addPlan(builder, place + ".plans." + plan, plan, quota, baseLimit));
        return new ConfiguredPolicy(place, properties, Mistake.build(place, builder), terms);
    }

    boolean hasPaths() {
        return properties.paths() != null;
    }

    static Set<HeaderFamily> checkHeaders(String place, Set<HeaderFamily> headers) {
        if (headers.isEmpty() || (headers.size() > 1 && headers.contains(HeaderFamily.NONE))) {
            throw new Mistake(place, headers + " is ambiguous", "Write x-ratelimit, ietf, both, or none alone");
        }
        return headers;
    }

    private static void checkPaths(String place, PolicyProperties properties, RateLimitProperties global) {
        List<String> paths = properties.paths();
        if (paths == null) {
            if (!properties.excludePaths().isEmpty()
                    || !properties.methods().isEmpty()
                    || properties.beforeAuthentication() != null) {
                throw new Mistake(
                        place,
                        "exclude-paths, methods and before-authentication do nothing without paths",
                        "Add paths, such as /**, or remove them");
            }
        } else if (paths.isEmpty()) {
            throw new Mistake(place + ".paths", "the value is empty", "Name a path, such as /api/**, or remove it");
        } else if (!properties.plans().isEmpty() && global.plan() == null) {
            throw new Mistake(
                    place + ".plans",
                    "nothing tells which plan a request has",
                    "Set rate-limit.plan to an expression that gives it");
        }
    }

    private static void addPlan(
            Policy.Builder builder, String place, String plan, PolicyProperties.Plan quota, long baseLimit) {
        BigDecimal burst = quota.burst();
        long limit = quota.limit() == null ? baseLimit : whole(place + ".limit", quota.limit());
        if (quota.unlimited() && (quota.limit() != null || burst != null)) {
            throw new Mistake(place, "it is unlimited, and also has a limit or a burst", "Keep one of the two");
        } else if (quota.unlimited()) {
            builder.unlimitedPlan(plan);
        } else if (burst == null) {
            builder.plan(plan, limit);
        } else {
            builder.plan(plan, limit, whole(place + ".burst", burst));
        }
    }

    private static long whole(String place, BigDecimal amount) {
        try {
            return amount.longValueExact();
        } catch (ArithmeticException e) {
            throw new Mistake(
                    place, amount + " is not a whole number from 1 to 10^12", "For a slower rate, lengthen the period");
        }
    }

    private static <T> void ifSet(@Nullable T value, Consumer<T> setter) {
        Optional.ofNullable(value).ifPresent(setter);
    }
}
