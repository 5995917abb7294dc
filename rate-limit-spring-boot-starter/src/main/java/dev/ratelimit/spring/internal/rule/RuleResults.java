package dev.ratelimit.spring.internal.rule;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The rules that applied to one call, each with its decision. */
public final class RuleResults {

    private static final int HTTP_TOO_MANY_REQUESTS = 429;
    private static final Duration NEVER = ChronoUnit.FOREVER.getDuration();

    /** Orders decisions by how long the client must wait. A cost that can never fit comes last. */
    public static final Comparator<Decision> BY_RETRY_AFTER =
            Comparator.comparing(decision -> decision.retryAfter().orElse(NEVER));

    private final ExpressionRoot root;
    private final List<Rule> rules;
    private final List<Decision> decisions;
    private final AtomicBoolean completed = new AtomicBoolean();
    private volatile @Nullable Object methodResult;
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
    public Decision slowest() {
        return Collections.max(decisions, Comparator.comparing(Decision::delay));
    }

    /** Refunds a call whose wait was cut short, and turns it into a refusal by the policy that held it. */
    RuleResults cancel(Decision refusal) {
        abandon();
        List<Decision> refused = new ArrayList<>(decisions);
        Collections.replaceAll(refused, slowest(), refusal);
        return new RuleResults(root, rules, refused);
    }

    /** Completes a call that will never run. */
    public void abandon() {
        complete(Ending.NEVER_STARTED, HTTP_TOO_MANY_REQUESTS, null);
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

    public void setMethodResult(@Nullable Object result) {
        methodResult = result;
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

    /**
     * The last step of a call, however it has ended. Only the first call has an effect. It may run on an event loop.
     *
     * <p>A call that finished is refunded where {@code refund-when} is true, and one that never started is refunded in
     * full. After a disconnect nothing is, or a client could get work for free by hanging up.
     */
    public void complete(Ending ending, int status, @Nullable Throwable exception) {
        if (completed.getAndSet(true)) {
            return;
        }
        root.setResult(status, methodResult, methodHasEnded ? methodException : exception);
        refund(rule -> ending == Ending.NEVER_STARTED || (ending == Ending.FINISHED && rule.refunds(root)));
    }

    private void refund(Predicate<Rule> which) {
        for (int i = 0; i < rules.size(); i++) {
            if (which.test(rules.get(i))) {
                decisions.get(i).settle(0);
            }
        }
    }
}
