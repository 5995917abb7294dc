package dev.ratelimit.spring.internal.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.spring.internal.caller.UnknownCallerException;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.config.Setting;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.expression.ExpressionValues;
import dev.ratelimit.spring.internal.expression.RuleExpression;
import dev.ratelimit.spring.internal.expression.RuleExpression.Input;
import dev.ratelimit.spring.internal.expression.RuleExpressionParser;
import dev.ratelimit.spring.internal.expression.VariableScope;
import java.util.EnumSet;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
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
    private final String name;
    private final RuleKey key;
    private final CallKind kind;
    private final long fixedCost;
    private final @Nullable RuleExpression cost;
    private final @Nullable RuleExpression when;
    private final @Nullable RuleExpression refundWhen;
    private final @Nullable RuleExpression actualCost;
    private final @Nullable RuleExpression plan;
    private final @Nullable RuleExpression exempt;
    private final Set<Input> inputs = EnumSet.noneOf(Input.class);

    Rule(
            RateLimiter limiter,
            RuleDefinition definition,
            VariableScope variables,
            RuleExpressionParser parser,
            @Nullable RuleExpression plan,
            @Nullable RuleExpression exempt) {
        this.limiter = limiter;
        name = limiter.policy().name();
        this.plan = plan;
        kind = definition.kind();
        this.exempt = kind.allowsExemption() ? exempt : null;
        VariableScope scope = variables.withNames(kind.expressionNames());
        key = RuleKey.parse(definition.key(), scope, parser);

        Setting costSetting = definition.cost();
        String costText = costSetting == null ? "1" : costSetting.value().strip();
        boolean isFixed = costText.matches("\\d{1,18}");
        fixedCost = isFixed ? Long.parseLong(costText) : 1;
        cost = isFixed ? null : parser.parse(requireNonNull(costSetting), scope);

        when = definition.when() == null ? null : parser.parse(definition.when(), scope);
        refundWhen = definition.refundWhen() == null ? null : parser.parseSettlement(definition.refundWhen(), scope);
        actualCost = definition.actualCost() == null ? null : parser.parseSettlement(definition.actualCost(), scope);
        Stream.of(key.expression(), cost, when, refundWhen, actualCost)
                .filter(Objects::nonNull)
                .forEach(expression -> inputs.addAll(expression.inputs()));
        checkSettlement(definition, limiter.policy().algorithm());
    }

    private static void checkSettlement(RuleDefinition definition, Algorithm algorithm) {
        Setting settlement = definition.actualCost() != null ? definition.actualCost() : definition.refundWhen();
        if (settlement == null) {
            return;
        }
        if (definition.actualCost() != null && definition.refundWhen() != null) {
            throw new InvalidRateLimitConfigurationException(
                    settlement.location(),
                    "it conflicts with " + definition.refundWhen().location() + ", since a call is settled only once",
                    "Keep the actual cost, and have it yield 0 for a refund");
        }
        if (algorithm == Algorithm.LEAKY_BUCKET || algorithm == Algorithm.CONCURRENCY) {
            throw new InvalidRateLimitConfigurationException(
                    settlement.location(),
                    algorithm == Algorithm.LEAKY_BUCKET
                            ? "the leaky bucket has no refunds"
                            : "under concurrency, a call frees all its slots when it ends",
                    "Remove it, or choose another algorithm");
        }
    }

    public Policy policy() {
        return limiter.policy();
    }

    public KeyKind keyKind() {
        return key.kind();
    }

    /** Empty if the cost depends on the call. */
    public OptionalLong fixedCost() {
        return cost == null && actualCost == null ? OptionalLong.of(fixedCost) : OptionalLong.empty();
    }

    public boolean isConditional() {
        return when != null;
    }

    public boolean keyUsesUser() {
        return key.kind() == KeyKind.CLIENT || key.uses(Input.USER);
    }

    public boolean usesUser() {
        return keyUsesUser() || uses(Input.USER);
    }

    /** Whether the key can never be found without a user or a request. */
    public boolean keyNeedsCaller() {
        return key.needsCaller();
    }

    /** Whether the key reads one of the {@link CallKind#expressionNames}. */
    public boolean keyUsesKindName() {
        return key.uses(Input.KIND_NAME);
    }

    public boolean usesCaller() {
        return keyNeedsCaller() || uses(Input.USER) || uses(Input.REQUEST);
    }

    /** Whether it needs the caller, or may exempt one whom it knows. */
    public boolean readsCaller() {
        return exempt != null || usesCaller();
    }

    public boolean usesVariables() {
        return uses(Input.VARIABLE);
    }

    private boolean uses(Input input) {
        return inputs.contains(input) || (hasPlans() && requireNonNull(plan).uses(input));
    }

    private boolean hasPlans() {
        return plan != null && !policy().plans().isEmpty();
    }

    /** The limiter for the caller's plan. */
    public RateLimiter limiter(ExpressionRoot root) {
        return hasPlans()
                ? limiter.forPlan(
                        root.plan(() -> requireNonNull(plan).evaluate(root, name, ExpressionValues::plan, "")))
                : limiter;
    }

    public boolean applies(ExpressionRoot root) {
        return !policy().unlimited()
                && !exempts(root)
                && (when == null || when.evaluate(root, name, ExpressionValues::condition, true));
    }

    private boolean exempts(ExpressionRoot root) {
        return exempt != null
                && root.isExempt(() -> requireNonNull(exempt).evaluate(root, name, ExpressionValues::condition, false));
    }

    /**
     * Returns null if the caller is unknown and this is a shadow policy, which must never fail a call.
     *
     * @throws UnknownCallerException if the caller is unknown and the policy is enforced
     */
    public @Nullable String key(ExpressionRoot root) {
        String found = key.of(root, name, kind);
        if (found == null && !policy().shadow()) {
            throw new UnknownCallerException(name);
        }
        return found;
    }

    public long cost(ExpressionRoot root) {
        return cost == null
                ? fixedCost
                : cost.evaluate(root, name, ExpressionValues::cost, ExpressionValues.NEVER_FITS);
    }

    /** Whether it has anything to do when a call ends. */
    public boolean needsCompletion() {
        return settles() || holdsSlots();
    }

    public boolean settles() {
        return refundWhen != null || actualCost != null;
    }

    public boolean holdsSlots() {
        return policy().algorithm() == Algorithm.CONCURRENCY;
    }

    public boolean usesResult() {
        return uses(Input.RESULT);
    }

    /** Whether its actual cost is known as soon as the method has ended, whatever happens to the request. */
    public boolean settlesWithMethod() {
        return actualCost != null && !actualCost.uses(Input.RESPONSE) && !actualCost.uses(Input.REQUEST);
    }

    /** What a call that has ended costs in the end. After a disconnect it is never less, or hanging up would make work free. */
    public long finalCost(ExpressionRoot root, long estimate, Ending ending) {
        if (holdsSlots()) {
            return 0;
        }
        if (actualCost != null) {
            long actual =
                    actualCost.evaluate(root, name, ExpressionValues::actualCost, ExpressionValues.KEEPS_ESTIMATE);
            return actual < 0 || (ending == Ending.DISCONNECTED && actual < estimate) ? estimate : actual;
        }
        boolean refunds = ending == Ending.FINISHED
                && refundWhen != null
                && refundWhen.evaluate(root, name, ExpressionValues::condition, false);
        return refunds ? 0 : estimate;
    }
}
