package dev.ratelimit.spring.rule;

import dev.ratelimit.core.internal.support.LogThrottle;
import java.time.Duration;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.expression.spel.SpelEvaluationException;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.support.StandardEvaluationContext;

/** An expression that was parsed and checked at the start. A failure gives a safe value and a rare log line. */
final class Formula {

    private static final Log LOG = LogFactory.getLog(Formula.class);

    private final String place;
    private final SpelExpression expression;
    private final StandardEvaluationContext shared;
    private final boolean usesUser;
    private final LogThrottle failures = new LogThrottle(Duration.ofMinutes(5));

    Formula(String place, SpelExpression expression, StandardEvaluationContext shared, boolean usesUser) {
        this.place = place;
        this.expression = expression;
        this.shared = shared;
        this.usesUser = usesUser;
    }

    boolean usesUser() {
        return usesUser;
    }

    SpelNode tree() {
        return expression.getAST();
    }

    <T> T evaluate(Caller caller, Rule rule, Function<@Nullable Object, T> meaning, T onFailure) {
        StandardEvaluationContext context = new StandardEvaluationContext(caller) {
            @Override
            public @Nullable Object lookupVariable(String name) {
                return caller.variables().get(rule, name);
            }
        };
        shared.applyDelegatesTo(context);
        try {
            return meaning.apply(expression.getValue(context));
        } catch (RuntimeException e) {
            report(e);
            return onFailure;
        }
    }

    /** An exception's message may quote a client's text or key, so it shows only at DEBUG. */
    private void report(RuntimeException failure) {
        if (failures.isDue()) {
            String cause = failure instanceof SpelEvaluationException spel
                    ? spel.getMessageCode().name()
                    : failure instanceof Values.WrongType
                            ? failure.getMessage()
                            : failure.getClass().getName();
            LOG.warn(place + ": the expression " + expression.getExpressionString() + " failed (" + cause
                    + "), so the limiter errs toward limiting. Such failures are logged every few minutes at most.");
            LOG.debug("The failure in full", failure);
        }
    }
}
