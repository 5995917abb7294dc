package dev.ratelimit.spring.internal.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A policy together with the parsed expressions that give a call's key, cost and plan, and say when it applies. */
public final class Rule {

    public enum KeyKind {
        CLIENT,
        IP,
        GLOBAL,
        EXPRESSION
    }

    private final RateLimiter limiter;
    private final KeyKind keyKind;
    private final @Nullable RuleExpression key;
    private final long fixedCost;
    private final @Nullable RuleExpression cost;
    private final @Nullable RuleExpression when;
    private final @Nullable RuleExpression refundWhen;
    private final @Nullable RuleExpression plan;

    Rule(
            RateLimiter limiter,
            RuleDefinition definition,
            VariableScope scope,
            RuleExpressionParser parser,
            @Nullable RuleExpression plan) {
        this.limiter = limiter;
        this.plan = plan;

        Setting keySetting = definition.key();
        keyKind = keyKind(keySetting);
        key = keySetting != null && keyKind == KeyKind.EXPRESSION ? parser.parseKey(keySetting, scope) : null;

        Setting costSetting = definition.cost();
        String costText = costSetting == null ? "1" : costSetting.value().strip();
        boolean isFixed = costText.matches("\\d{1,18}");
        fixedCost = isFixed ? Long.parseLong(costText) : 1;
        cost = isFixed ? null : parser.parse(requireNonNull(costSetting), scope, false);

        when = definition.when() == null ? null : parser.parse(definition.when(), scope, false);
        refundWhen = definition.refundWhen() == null ? null : parser.parse(definition.refundWhen(), scope, true);
        if (definition.refundWhen() != null && limiter.policy().algorithm() == Algorithm.LEAKY_BUCKET) {
            throw new InvalidRateLimitConfigurationException(
                    definition.refundWhen().location(),
                    "the leaky bucket has no refunds",
                    "Remove it, or choose another algorithm");
        }
    }

    private static KeyKind keyKind(@Nullable Setting key) {
        if (key == null || key.is("client")) {
            return KeyKind.CLIENT;
        }
        return key.is("ip") ? KeyKind.IP : key.is("global") ? KeyKind.GLOBAL : KeyKind.EXPRESSION;
    }

    public Policy policy() {
        return limiter.policy();
    }

    public KeyKind keyKind() {
        return keyKind;
    }

    public boolean keyUsesUser() {
        return keyKind == KeyKind.CLIENT || (key != null && key.usesUser());
    }

    public boolean usesUser() {
        return keyUsesUser()
                || Stream.of(cost, when, refundWhen, hasPlans() ? plan : null)
                        .anyMatch(expression -> expression != null && expression.usesUser());
    }

    RateLimiter limiter() {
        return limiter;
    }

    boolean hasPlans() {
        return plan != null && !policy().plans().isEmpty();
    }

    String plan(ExpressionRoot root) {
        return requireNonNull(plan).evaluate(root, this, ExpressionValues::plan, "");
    }

    boolean applies(ExpressionRoot root) {
        return when == null || when.evaluate(root, this, ExpressionValues::condition, true);
    }

    String key(ExpressionRoot root) {
        return switch (keyKind) {
            case CLIENT -> root.clientKey();
            case IP -> root.addressKey();
            case GLOBAL -> Keys.GLOBAL;
            case EXPRESSION -> {
                String value =
                        root.readingKey(() -> requireNonNull(key).evaluate(root, this, ExpressionValues::key, ""));
                yield value.isEmpty() ? root.clientKey() : value;
            }
        };
    }

    long cost(ExpressionRoot root) {
        return cost == null
                ? fixedCost
                : cost.evaluate(root, this, ExpressionValues::cost, ExpressionValues.NEVER_FITS);
    }

    boolean mayRefund() {
        return refundWhen != null;
    }

    boolean refunds(ExpressionRoot root) {
        return refundWhen != null && refundWhen.evaluate(root, this, ExpressionValues::condition, false);
    }
}
