package dev.ratelimit.spring.internal.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Keys;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.expression.ExpressionValues;
import dev.ratelimit.spring.internal.expression.RuleExpression;
import dev.ratelimit.spring.internal.expression.RuleExpression.Input;
import dev.ratelimit.spring.internal.expression.RuleExpressionParser;
import dev.ratelimit.spring.internal.expression.VariableScope;
import dev.ratelimit.spring.internal.rule.Rule.KeyKind;
import org.jspecify.annotations.Nullable;

/** A parsed {@code key} setting. It has an expression unless it is one of the keywords. */
public record RuleKey(KeyKind kind, @Nullable RuleExpression expression) {

    public static RuleKey parse(@Nullable Setting key, VariableScope scope, RuleExpressionParser parser) {
        if (key == null || key.is("client")) {
            return new RuleKey(KeyKind.CLIENT, null);
        }
        if (key.is("ip") || key.is("global")) {
            return new RuleKey(key.is("ip") ? KeyKind.IP : KeyKind.GLOBAL, null);
        }
        return new RuleKey(KeyKind.EXPRESSION, parser.parseKey(key, scope));
    }

    /** Returns null if the caller is unknown. An expression that fails or gives nothing counts the call by its client. */
    public @Nullable String of(ExpressionRoot root, String policy, CallKind call) {
        return switch (kind) {
            case CLIENT -> root.clientKey();
            case IP -> root.addressKey();
            case GLOBAL -> Keys.GLOBAL;
            case EXPRESSION -> evaluate(requireNonNull(expression), root, policy, call);
        };
    }

    private static @Nullable String evaluate(
            RuleExpression expression, ExpressionRoot root, String policy, CallKind call) {
        String value = root.readingKey(() -> expression.evaluate(root, policy, ExpressionValues::key, ""));
        if (!value.isEmpty()) {
            return value;
        }
        String fallback = call.fallbackKey(policy, root.variables());
        if (fallback != null) {
            return fallback;
        }
        String client = root.clientKey();
        // A key made of arguments does not depend on a caller. The calls in which it is empty share one budget.
        return client == null && expression.uses(Input.VARIABLE) && !expression.usesCaller() ? Keys.GLOBAL : client;
    }

    boolean uses(Input input) {
        return expression != null && expression.uses(input);
    }

    boolean needsCaller() {
        return expression == null
                ? kind != KeyKind.GLOBAL
                : expression.usesCaller() && !expression.uses(Input.VARIABLE);
    }
}
