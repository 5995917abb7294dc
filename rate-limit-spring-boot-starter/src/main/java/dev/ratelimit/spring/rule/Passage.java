package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a gate decided for one call. */
public final class Passage {

    private final Caller caller;
    private final List<Rule> rules;
    private final List<Decision> decisions;

    Passage(Caller caller, List<Rule> rules, List<Decision> decisions) {
        this.caller = caller;
        this.rules = rules;
        this.decisions = decisions;
    }

    /** Holds the thread for the longest delay. An interrupt turns the passage into a refusal, and refunds it. */
    Passage hold() {
        Decision slowest = Collections.max(decisions, Comparator.comparing(Decision::delay));
        try {
            if (!slowest.delay().isZero()) {
                slowest.await();
            }
            return this;
        } catch (RateLimitExceededException interrupted) {
            refund(rule -> true);
            List<Decision> refused = new ArrayList<>(decisions);
            Collections.replaceAll(refused, slowest, interrupted.decision());
            return new Passage(caller, rules, refused);
        }
    }

    public boolean allowed() {
        for (Decision decision : decisions) {
            if (!decision.allowed()) {
                return false;
            }
        }
        return true;
    }

    /** The exception for a passage that is not allowed. */
    public RateLimitExceededException refusal() {
        return new RateLimitExceededException(verdicts().stream()
                .filter(verdict -> verdict.decision().violated())
                .max(Verdict.BY_WAIT)
                .orElseThrow()
                .decision());
    }

    public List<Rule> rules() {
        return rules;
    }

    /** The decisions that bind the client: not those of shadows or of unlimited plans. */
    public List<Verdict> verdicts() {
        List<Verdict> verdicts = new ArrayList<>(rules.size());
        for (int i = 0; i < rules.size(); i++) {
            Decision decision = decisions.get(i);
            if (!decision.unlimited() && !decision.policy().shadow()) {
                verdicts.add(
                        new Verdict(decision, rules.get(i).label(), rules.get(i).headers()));
            }
        }
        return verdicts;
    }

    public boolean mayRefund() {
        for (Rule rule : rules) {
            if (rule.mayRefund()) {
                return true;
            }
        }
        return false;
    }

    /** Refunds the rules that say so, now that the call has ended. */
    public void settle(int status, @Nullable Throwable exception) {
        caller.ended(status, exception);
        refund(rule -> rule.refunds(caller));
    }

    private void refund(Predicate<Rule> which) {
        for (int i = 0; i < rules.size(); i++) {
            if (which.test(rules.get(i))) {
                rules.get(i).limiter().refund(decisions.get(i));
            }
        }
    }
}
