package dev.ratelimit.spring.internal.expression;

import dev.ratelimit.core.internal.support.LogThrottle;
import dev.ratelimit.spring.internal.caller.UnreadableRequestException;
import java.time.Duration;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.spel.SpelEvaluationException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.MethodReference;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.StringLiteral;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/** A parsed expression. If evaluating it fails, the caller's fallback value applies and the failure is logged. */
public final class RuleExpression {

    /** What an expression reads, as far as its text shows. */
    public enum Input {
        USER,
        KIND_NAME,
        REQUEST,
        RESPONSE,
        RESULT,
        VARIABLE
    }

    private static final Log LOG = LogFactory.getLog(RuleExpression.class);

    private final String location;
    private final SpelExpression expression;
    private final StandardEvaluationContext shared;
    private final Set<Input> inputs;
    private final @Nullable BiFunction<ExpressionRoot, String, @Nullable Object> direct;
    private final LogThrottle failures = new LogThrottle(Duration.ofMinutes(5));

    RuleExpression(String location, SpelExpression expression, StandardEvaluationContext shared, Set<Input> inputs) {
        this.location = location;
        this.expression = expression;
        this.shared = shared;
        this.inputs = inputs;
        direct = directCall(expression.getAST(), inputs);
    }

    /** Most expressions are one call or name, such as {@code header('X-Api-Key')} or {@code complexity}, and need no SpEL. */
    private static @Nullable BiFunction<ExpressionRoot, String, @Nullable Object> directCall(
            SpelNode tree, Set<Input> inputs) {
        if (tree instanceof PropertyOrFieldReference property && inputs.contains(Input.KIND_NAME)) {
            return (root, policy) -> root.variable(policy, property.getName());
        }
        if (!(tree instanceof MethodReference method && tree.getChild(0) instanceof StringLiteral literal)) {
            return null;
        }
        String name = String.valueOf(literal.getLiteralValue().getValue());
        return switch (method.getName()) {
            case "header" -> (root, policy) -> root.header(name);
            case "param" -> (root, policy) -> root.param(name);
            case "attribute" -> (root, policy) -> root.attribute(name);
            default -> null;
        };
    }

    public Set<Input> inputs() {
        return inputs;
    }

    public boolean uses(Input input) {
        return inputs.contains(input);
    }

    public boolean usesCaller() {
        return uses(Input.USER) || uses(Input.REQUEST);
    }

    SpelNode tree() {
        return expression.getAST();
    }

    public <T> T evaluate(ExpressionRoot root, String policy, Function<@Nullable Object, T> conversion, T fallback) {

        try {
            return conversion.apply(
                    root.valueOf(this, () -> direct != null ? direct.apply(root, policy) : interpret(root, policy)));
        } catch (AwaitedValues.Pending pending) {
            throw pending;
        } catch (RuntimeException e) {
            if (!root.hasResult()) {
                UnreadableRequestException.rethrowFrom(e);
            }
            report(e);
            return fallback;
        }
    }

    private @Nullable Object interpret(ExpressionRoot root, String policy) {
        StandardEvaluationContext context = new StandardEvaluationContext(root) {
            @Override
            public @Nullable Object lookupVariable(String name) {
                return root.variable(policy, name);
            }
        };
        shared.applyDelegatesTo(context);
        return expression.getValue(context);
    }

    /** An exception's message may quote a client's text or key, so it shows only at DEBUG. */
    private void report(RuntimeException failure) {
        if (failures.isDue()) {
            String cause = failure instanceof SpelEvaluationException spel
                    ? spel.getMessageCode().name()
                    : failure instanceof ExpressionValues.WrongType
                            ? failure.getMessage()
                            : failure.getClass().getName();
            LOG.warn(location + ": the expression " + expression.getExpressionString() + " failed (" + cause
                    + "), so a safe default was used instead. This is logged every few minutes at most.");
            LOG.debug("The failure in full", failure);
        }
    }
}
