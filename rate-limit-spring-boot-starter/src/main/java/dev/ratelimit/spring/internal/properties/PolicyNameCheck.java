package dev.ratelimit.spring.internal.properties;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.util.HashMap;
import java.util.Map;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Rejects names such as sign-up and signup. Boot ignores dashes in a name, and would mix the settings of the two. */
public final class PolicyNameCheck {

    private static final ConfigurationPropertyName POLICIES = ConfigurationPropertyName.of("rate-limit.policies");
    private static final ConfigurationPropertyName SHEDDING = ConfigurationPropertyName.of("rate-limit.load-shedding");
    private static final int POLICY = 2;
    private static final int PLAN = 4;

    private PolicyNameCheck() {}

    /** Environment variables are compared only with each other, because MYAPI is a valid way to override my-api. */
    public static void check(ConfigurableEnvironment environment) {
        Map<ConfigurationPropertyName, String> inFiles = new HashMap<>();
        for (PropertySource<?> source : environment.getPropertySources()) {
            if (source instanceof EnumerablePropertySource<?> listed
                    && !(source instanceof SystemEnvironmentPropertySource)) {
                Map<ConfigurationPropertyName, String> seen =
                        source.getName().equals(PolicyEnvironmentVariables.SOURCE) ? new HashMap<>() : inFiles;
                for (String property : listed.getPropertyNames()) {
                    checkProperty(ConfigurationPropertyName.adapt(property, '.'), seen);
                }
            }
        }
    }

    private static void checkProperty(ConfigurationPropertyName property, Map<ConfigurationPropertyName, String> seen) {
        if (POLICIES.isAncestorOf(property)) {
            checkElement(property, POLICY, seen);
            if (property.getNumberOfElements() > PLAN
                    && property.getElement(PLAN - 1, Form.UNIFORM).equals("plans")) {
                checkElement(property, PLAN, seen);
            }
        } else if (SHEDDING.isAncestorOf(property)) {
            if (property.getNumberOfElements() == POLICY + 1 || property.isNumericIndex(POLICY + 1)) {
                throw new InvalidRateLimitConfigurationException(
                        property.toString(),
                        "a load shedder needs both a name and settings",
                        "Write it like rate-limit.load-shedding.api.paths: /api/**");
            }
            checkElement(property, POLICY, seen);
        }
    }

    private static void checkElement(
            ConfigurationPropertyName property, int index, Map<ConfigurationPropertyName, String> seen) {
        String name = property.getElement(index, Form.ORIGINAL);
        String other = seen.putIfAbsent(property.chop(index + 1), name);
        if (other != null && !other.equalsIgnoreCase(name)) {
            throw new InvalidRateLimitConfigurationException(
                    property.chop(index).toString(),
                    "Spring Boot takes " + other + " and " + name + " for the same name",
                    "Rename one of them, or spell both alike if they are meant to be one");
        }
    }
}
