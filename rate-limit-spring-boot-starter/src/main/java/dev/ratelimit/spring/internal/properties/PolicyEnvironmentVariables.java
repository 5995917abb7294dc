package dev.ratelimit.spring.internal.properties;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

/**
 * Reads the environment variables that define policies and load shedders. Boot alone would not find a policy spelled RATE_LIMIT_POLICIES_…,
 * and would ignore a misspelled setting.
 */
public final class PolicyEnvironmentVariables {

    static final String SOURCE = "rateLimitPolicyVariables";

    private static final Pattern OURS = Pattern.compile("RATE_?LIMIT_POLICIES_(.*)", Pattern.CASE_INSENSITIVE);
    private static final Pattern SHEDDING =
            Pattern.compile("RATE_?LIMIT_LOAD_?SHEDDING_(.*)", Pattern.CASE_INSENSITIVE);
    private static final Pattern SETTING =
            Pattern.compile("(?<policy>.+?)_(?:plans_(?<plan>.+?)_)?(?<setting>ban_(?:after|within|duration)|unlimited|"
                    + settingNames(PolicyProperties.class) + ")(?:_(?<index>\\d+)_?)?");

    private PolicyEnvironmentVariables() {}

    /** Adds them under their property names, with the precedence that the environment has. */
    public static void translate(ConfigurableEnvironment environment) {
        String system = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        if (environment.getPropertySources().get(system) instanceof MapPropertySource variables) {
            Map<String, Object> properties = new HashMap<>();
            variables.getSource().forEach((variable, value) -> {
                Matcher ours = OURS.matcher(variable);
                Matcher shedding = SHEDDING.matcher(variable);
                if (ours.matches()) {
                    properties.put(propertyOf(variable, ours.group(1)), value);
                } else if (shedding.matches()) {
                    properties.put(sheddingPropertyOf(variable, shedding.group(1)), value);
                }
            });
            environment.getPropertySources().addAfter(system, new MapPropertySource(SOURCE, properties));
        }
    }

    private static String propertyOf(String variable, String rest) {
        Matcher parts = SETTING.matcher(rest.toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            throw new InvalidRateLimitConfigurationException(
                    variable,
                    "this environment variable names no setting of a policy",
                    "Write it like RATE_LIMIT_POLICIES_API_LIMIT");
        }
        String plan = parts.group("plan") == null ? "" : ".plans." + parts.group("plan");
        String index = parts.group("index") == null ? "" : "[" + parts.group("index") + "]";
        String setting = parts.group("setting").replace("ban_", "ban.");
        return ("rate-limit.policies." + parts.group("policy") + plan + "." + setting + index).replace('_', '-');
    }

    private static String sheddingPropertyOf(String variable, String rest) {
        Matcher parts = Pattern.compile("(.+?)_(" + settingNames(SheddingProperties.class) + ")(?:_(\\d+)_?)?")
                .matcher(rest.toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            throw new InvalidRateLimitConfigurationException(
                    variable,
                    "this environment variable names no setting of a load shedder",
                    "Write it like RATE_LIMIT_LOAD_SHEDDING_API_PATHS");
        }
        String index = parts.group(3) == null ? "" : "[" + parts.group(3) + "]";
        return ("rate-limit.load-shedding." + parts.group(1) + "." + parts.group(2) + index).replace('_', '-');
    }

    private static String settingNames(Class<? extends Record> properties) {
        return Stream.of(properties.getRecordComponents())
                .map(component ->
                        component.getName().replaceAll("(?=[A-Z])", "_?").toLowerCase(Locale.ROOT))
                .collect(Collectors.joining("|"));
    }
}
