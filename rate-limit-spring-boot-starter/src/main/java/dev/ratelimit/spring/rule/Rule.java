package dev.ratelimit.spring.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import java.util.EnumSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A policy with its key, its cost and its conditions, ready to apply. */
public final class Rule {

    public enum KeyKind {
        CLIENT,
        IP,
        GLOBAL,
        EXPRESSION
    }

    private final RateLimiter limiter;
    private final String label;
    private final Set<HeaderFamily> headers;
    private final KeyKind keyKind;
    private final @Nullable Formula key;
    private final long fixedCost;
    private final @Nullable Formula cost;
    private final @Nullable Formula when;
    private final @Nullable Formula refundWhen;
    private final @Nullable Formula plan;

    Rule(RateLimiter limiter, String label, Terms terms, Scope scope, Formulas formulas, @Nullable Formula plan) {
        this.limiter = limiter;
        this.label = label;
        this.plan = plan;
        headers = EnumSet.copyOf(terms.headers());
        Terms.Text keyText = terms.key();
        keyKind = keyKind(keyText);
        key = keyText != null && keyKind == KeyKind.EXPRESSION
                ? formulas.parseKey(keyText.place(), keyText.value(), scope)
                : null;
        Terms.Text costText = terms.cost();
        boolean isFixed = costText == null || costText.value().strip().matches("\\d{1,18}");
        fixedCost =
                costText != null && isFixed ? Long.parseLong(costText.value().strip()) : 1;
        cost = isFixed ? null : parse(formulas, costText, scope, false);
        when = parse(formulas, terms.when(), scope, false);
        refundWhen = parse(formulas, terms.refundWhen(), scope, true);
        if (terms.refundWhen() != null && limiter.policy().algorithm() == Algorithm.LEAKY_BUCKET) {
            throw new Mistake(
                    terms.refundWhen().place(),
                    "the leaky bucket has no refunds",
                    "Remove it, or choose another algorithm");
        }
    }

    private static KeyKind keyKind(Terms.@Nullable Text key) {
        if (key == null || key.is("client")) {
            return KeyKind.CLIENT;
        }
        return key.is("ip") ? KeyKind.IP : key.is("global") ? KeyKind.GLOBAL : KeyKind.EXPRESSION;
    }

    private static @Nullable Formula parse(
            Formulas formulas, Terms.@Nullable Text text, Scope scope, boolean afterwards) {
        return text == null ? null : formulas.parse(text.place(), text.value(), scope, afterwards);
    }

    public Policy policy() {
        return limiter.policy();
    }

    /** What the policy is called in a response. */
    public String label() {
        return label;
    }

    public Set<HeaderFamily> headers() {
        return headers;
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
                        .anyMatch(formula -> formula != null && formula.usesUser());
    }

    RateLimiter limiter() {
        return limiter;
    }

    boolean hasPlans() {
        return plan != null && !policy().plans().isEmpty();
    }

    String plan(Caller caller) {
        return requireNonNull(plan).evaluate(caller, this, Values::plan, "");
    }

    boolean applies(Caller caller) {
        return when == null || when.evaluate(caller, this, Values::condition, true);
    }

    String key(Caller caller) {
        return switch (keyKind) {
            case CLIENT -> caller.clientKey();
            case IP -> caller.addressKey();
            case GLOBAL -> Keys.GLOBAL;
            case EXPRESSION -> {
                String value = requireNonNull(key).evaluate(caller, this, Values::key, "");
                yield value.isEmpty() ? caller.clientKey() : value;
            }
        };
    }

    long cost(Caller caller) {
        return cost == null ? fixedCost : cost.evaluate(caller, this, Values::cost, Values.NEVER_FITS);
    }

    boolean mayRefund() {
        return refundWhen != null;
    }

    boolean refunds(Caller caller) {
        return refundWhen != null && refundWhen.evaluate(caller, this, Values::condition, false);
    }
}
