package dev.ratelimit.spring.internal.settings;

import static dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException.require;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.internal.config.Durations;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.properties.SheddingProperties;
import dev.ratelimit.spring.internal.rule.CallKind;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A checked entry of {@code rate-limit.load-shedding}. */
public record SheddingSettings(String name, SheddingProperties properties, int maxConcurrency, Duration maxWait) {

    private static final String PREFIX = "rate-limit.load-shedding.";
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

    static SheddingSettings read(String name, SheddingProperties properties, List<CallKind> kinds) {
        String location = PREFIX + name;
        if (!name.matches("[a-z][a-z0-9-]*")) {
            throw new InvalidRateLimitConfigurationException(
                    location, "that is not a valid name", "Use lower-case letters, digits and dashes");
        }
        checkSelection(location, properties);
        kinds.forEach(kind -> kind.check(location, properties));
        BigDecimal ceiling = properties.maxConcurrency();
        require(
                "load-shedding." + name + ".max-concurrency",
                String.valueOf(ceiling),
                ceiling == null || isCeiling(ceiling),
                "from 1 to " + LoadShedder.MAX_CONCURRENCY + ", in digits alone, or remove it");
        Duration maxWait = Durations.parse(location + ".max-wait", properties.maxWait(), "250ms or 1s");
        require(
                "load-shedding." + name + ".max-wait",
                properties.maxWait(),
                !maxWait.isNegative() && maxWait.compareTo(LONGEST_WAIT) <= 0,
                "from 0s to 1m");
        return new SheddingSettings(
                name, properties, ceiling == null ? LoadShedder.MAX_CONCURRENCY : ceiling.intValue(), maxWait);
    }

    private static void checkSelection(String location, SheddingProperties properties) {
        if (properties.paths().isEmpty() && properties.grpc().isEmpty()) {
            throw new InvalidRateLimitConfigurationException(
                    location,
                    "it has neither paths nor grpc, so it guards nothing",
                    "Add paths, such as /**, or grpc, such as *");
        }
        if (properties.paths().isEmpty()
                && !(properties.excludePaths().isEmpty() && properties.methods().isEmpty())) {
            throw new InvalidRateLimitConfigurationException(
                    location,
                    "exclude-paths and methods do nothing without paths",
                    "Remove them, or add paths, such as /**");
        }
    }

    /** A dot is never accepted, since 1.000 may mean a thousand. */
    private static boolean isCeiling(BigDecimal value) {
        return value.scale() == 0
                && value.signum() > 0
                && value.compareTo(BigDecimal.valueOf(LoadShedder.MAX_CONCURRENCY)) <= 0;
    }

    /** Says which calls it guards, for the list in the log. */
    public String describe() {
        List<String> parts = new ArrayList<>();
        if (!properties.paths().isEmpty()) {
            parts.add((properties.methods().isEmpty() ? "" : String.join(",", properties.methods()) + " ")
                    + String.join(", ", properties.paths())
                    + (properties.excludePaths().isEmpty()
                            ? ""
                            : " except " + String.join(", ", properties.excludePaths())));
        }
        if (!properties.grpc().isEmpty()) {
            parts.add("gRPC calls to " + String.join(", ", properties.grpc()));
        }
        return "on " + String.join(" and ", parts) + ", by " + requireNonNullElse(properties.key(), "client")
                + (properties.maxConcurrency() == null ? "" : "; at most " + maxConcurrency + " at once");
    }

    public String location() {
        return PREFIX + name;
    }
}
