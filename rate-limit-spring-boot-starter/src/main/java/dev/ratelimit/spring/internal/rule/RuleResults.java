package dev.ratelimit.spring.internal.rule;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The rules that applied to one call, each with its decision. */
public final class RuleResults {

    private static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

    /** Orders decisions by how long the client must wait. A cost that can never fit comes last. */
    public static final Comparator<Decision> BY_RETRY_AFTER =
            Comparator.comparing(decision -> decision.retryAfter().orElse(NEVER));

    private final ExpressionRoot root;
    private final List<Rule> rules;
    private final List<Decision> decisions;
    private volatile @Nullable Throwable methodException;
    private volatile boolean methodHasEnded;

    RuleResults(ExpressionRoot root, List<Rule> rules, List<Decision> decisions) {
        this.root = root;
        this.rules = rules;
        this.decisions = decisions;
    }

    public boolean allowed() {
        for (Decision decision : decisions) {
            if (!decision.allowed()) {
                return false;
            }
        }
        return true;
    }

    /** The exception for a refused call. It names the policy with the longest wait. */
    public RateLimitExceededException refusal() {
        return new RateLimitExceededException(enforcedDecisions().stream()
                .filter(Decision::violated)
                .max(BY_RETRY_AFTER)
                .orElseThrow());
    }

    public List<Rule> rules() {
        return rules;
    }

    /** The decisions that limit the client, which leaves out shadow policies and unlimited plans. */
    public List<Decision> enforcedDecisions() {
        List<Decision> enforced = new ArrayList<>(decisions.size());
        for (Decision decision : decisions) {
            if (!decision.unlimited() && !decision.policy().shadow()) {
                enforced.add(decision);
            }
        }
        return enforced;
    }

    /** The decision that holds the call longest. */
    Decision slowest() {
        return Collections.max(decisions, Comparator.comparing(Decision::delay));
    }

    /** Refunds a call whose wait was cut short, and turns it into a refusal by the policy that held it. */
    RuleResults cancel(Decision refusal) {
        refund(rule -> true);
        List<Decision> refused = new ArrayList<>(decisions);
        Collections.replaceAll(refused, slowest(), refusal);
        return new RuleResults(root, rules, refused);
    }

    /** Whether {@link #complete} has anything to do. */
    public boolean needsCompletion() {
        for (Rule rule : rules) {
            if (rule.mayRefund()) {
                return true;
            }
        }
        return false;
    }

    /** Makes {@code exception} in expressions the method's own, whatever goes on to happen to the request. */
    public void setMethodException(@Nullable Throwable thrown) {
        methodException = thrown;
        methodHasEnded = true;
    }

    /** For a call that has outlived its request, which the server may already have reused. */
    public void forgetRequest() {
        root.forgetRequest();
    }

    /** The last step of a call, once its result is known: refunds each rule whose {@code refund-when} is true. */
    public void complete(int status, @Nullable Throwable exception) {
        root.setResult(status, methodHasEnded ? methodException : exception);
        refund(rule -> rule.refunds(root));
    }

    private void refund(Predicate<Rule> which) {
        for (int i = 0; i < rules.size(); i++) {
            if (which.test(rules.get(i))) {
                rules.get(i).limiter().refund(decisions.get(i));
            }
        }
    }
}
