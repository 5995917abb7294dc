package dev.ratelimit.spring.internal.properties;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.annotation.Order;

/** Reports a misspelled setting along with the valid ones. It runs before Boot's analyzer, which does not list them. */
@Order(0)
public final class UnknownSettingAnalyzer extends AbstractFailureAnalyzer<UnboundConfigurationPropertiesException> {

    private static final ConfigurationPropertyName OURS = ConfigurationPropertyName.of("rate-limit");

    @Override
    protected @Nullable FailureAnalysis analyze(Throwable failure, UnboundConfigurationPropertiesException unbound) {
        ConfigurationProperty first = unbound.getUnboundProperties().iterator().next();
        if (!OURS.isAncestorOf(first.getName())) {
            return null;
        }
        List<String> known = Stream.of(
                        settingsAround(first.getName().toString()).getRecordComponents())
                .map(setting -> DataObjectPropertyName.toDashedForm(setting.getName()))
                .toList();
        // Boot converts an empty number to null, and then counts the setting as unbound.
        ConfigurationPropertyName parent = first.getName().getParent();
        if (first.getValue().toString().isBlank()
                && known.stream().map(parent::append).anyMatch(first.getName()::equals)) {
            return new FailureAnalysis(
                    first.getName() + ": it is empty (from " + first.getOrigin() + ").",
                    "Give it a value, or remove it.",
                    unbound);
        }
        return new FailureAnalysis(
                first.getName() + ": there is no such setting (value '" + first.getValue() + "', from "
                        + first.getOrigin() + ").",
                "Correct or remove it. The settings at that level are " + String.join(", ", known) + ".",
                unbound);
    }

    private static Class<?> settingsAround(String name) {
        if (name.startsWith("rate-limit.load-shedding.")) {
            return SheddingProperties.class;
        }
        if (name.matches("rate-limit\\.policies\\.[^.]+\\.ban\\..*")) {
            return PolicyProperties.Ban.class;
        }
        if (name.contains(".policies.")) {
            return name.contains(".plans.") ? PolicyProperties.Plan.class : PolicyProperties.class;
        }
        if (name.contains(".jdbc.")) {
            return RateLimitProperties.Jdbc.class;
        }
        if (name.contains(".redis.")) {
            return RateLimitProperties.Redis.class;
        }
        return name.contains(".local.") ? RateLimitProperties.Local.class : RateLimitProperties.class;
    }
}
