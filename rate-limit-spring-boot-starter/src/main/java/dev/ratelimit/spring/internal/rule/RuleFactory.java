package dev.ratelimit.spring.internal.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Policy;
import dev.ratelimit.spring.internal.config.DeclaredPolicies;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.expression.RuleExpression;
import dev.ratelimit.spring.internal.expression.RuleExpressionParser;
import dev.ratelimit.spring.internal.expression.VariableScope;
import java.util.EnumSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;

/** Creates the rules of one version of the configuration, and remembers each policy's definition and header style. */
public final class RuleFactory {

    private final RuleSettings settings;
    private final DeclaredPolicies policies;
    private final RuleExpressionParser parser;

    private final Map<String, HeaderStyle> styles = new ConcurrentHashMap<>();
    private final RuleDefinition defaults;
    private final @Nullable RuleExpression plan;
    private final @Nullable RuleExpression exempt;
    private volatile boolean anyNeedsCompletion;

    public RuleFactory(RuleSettings settings, DeclaredPolicies policies, BeanFactory beans) {
        this.settings = settings;
        this.policies = policies;
        parser = new RuleExpressionParser(beans);
        defaults = new RuleDefinition(null, null, null, null, null, settings.headers(), CallKind.NAMED);
        plan = parse(settings.plan());
        exempt = parse(settings.exempt());
        // This reports a wrong expression even in a policy that nothing uses yet.
        settings.configured().forEach((name, definition) -> create(name, name, definition, VariableScope.UNKNOWN));
    }

    private @Nullable RuleExpression parse(@Nullable Setting setting) {
        return setting == null ? null : parser.parse(setting, VariableScope.NONE);
    }

    public RuleSettings settings() {
        return settings;
    }

    public RuleExpressionParser parser() {
        return parser;
    }

    public DeclaredPolicies policies() {
        return policies;
    }

    /** Builds a policy, and reports an invalid one as an error in the configuration. */
    public static Policy buildPolicy(String location, Policy.Builder builder) {
        try {
            return builder.build();
        } catch (IllegalArgumentException e) {
            throw new InvalidRateLimitConfigurationException(
                    location, String.valueOf(e.getMessage()), "Correct or remove that setting");
        }
    }

    public Rule create(String policy, String label, RuleDefinition definition, VariableScope scope) {
        styles.put(
                policy,
                new HeaderStyle(
                        label,
                        EnumSet.copyOf(definition.headers()),
                        definition.kind().isOutbound()));
        Rule rule = new Rule(policies.limiter(policy), definition, scope, parser, plan, exempt);
        definition.kind().check(rule);
        if (rule.keyKind() == Rule.KeyKind.GLOBAL && rule.policy().ban().isPresent()) {
            throw new InvalidRateLimitConfigurationException(
                    requireNonNull(definition.key()).location(),
                    "it is global, so the ban of the policy '" + policy + "' would lock out everyone",
                    "Remove the ban, or use a key that tells clients apart");
        }
        if (rule.keyKind() == Rule.KeyKind.EXPRESSION
                && rule.policy().keepUsage().isPresent()
                && !settings.showsKeys().test(policy)) {
            throw new InvalidRateLimitConfigurationException(
                    requireNonNull(definition.key()).location(),
                    "it may give a secret, such as an API key, and keep-usage would store that as text",
                    "Use a key that is no secret, such as a customer's ID, and then set rate-limit.policies." + policy
                            + ".show-keys to true");
        }
        if (rule.needsCompletion()) {
            anyNeedsCompletion = true;
        }
        return rule;
    }

    /** Whether any rule acts on the end of a call. If none does, responses need not be watched. */
    public boolean anyNeedsCompletion() {
        return anyNeedsCompletion;
    }

    /** The policy's definition in the configuration, or the defaults if it is not configured there. */
    public RuleDefinition definitionOf(String policy) {
        return settings.configured().getOrDefault(policy, defaults);
    }

    /** A policy that was added in code has no rule, and gets the default style. */
    public HeaderStyle styleOf(Policy policy) {
        HeaderStyle style = styles.get(policy.name());
        return style != null ? style : new HeaderStyle(policy.name(), defaults.headers(), false);
    }
}
