package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimiters;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Makes rules, and knows the terms of each configured policy. */
public final class Rules {

    private final RateLimiters limiters;
    private final Formulas formulas;
    private final Map<String, Terms> configured;
    private final Map<String, String> labels = new ConcurrentHashMap<>();
    private final Terms defaults;
    private final @Nullable Formula plan;

    public Rules(
            RateLimiters limiters,
            Formulas formulas,
            Map<String, Terms> configured,
            Set<HeaderFamily> headers,
            Terms.@Nullable Text plan) {
        this.limiters = limiters;
        this.formulas = formulas;
        this.configured = configured;
        defaults = new Terms(null, null, null, null, headers);
        this.plan = plan == null ? null : formulas.parse(plan.place(), plan.value(), Scope.NONE, false);
        // Also the policies that nothing uses yet must parse.
        configured.forEach((name, terms) -> rule(name, name, terms, Scope.UNKNOWN));
    }

    public Terms terms(String policy) {
        return configured.getOrDefault(policy, defaults);
    }

    /** For a decision that was made in code, or on a thread that did not know the request. */
    public Verdict verdictOf(Decision decision) {
        String policy = decision.policy().name();
        return new Verdict(
                decision, labels.getOrDefault(policy, policy), terms(policy).headers());
    }

    public Rule rule(String policy, String label, Terms terms, Scope scope) {
        labels.put(policy, label);
        return new Rule(limiters.get(policy), label, terms, scope, formulas, plan);
    }
}
