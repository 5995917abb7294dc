package dev.ratelimit.spring.internal.http;

import dev.ratelimit.core.Decision;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleResults;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The decisions made for one request, across all its stages and dispatches. */
public final class RequestDecisions {

    private final List<RuleResults> advertised = new ArrayList<>(2);
    private @Nullable Decision slowestUnadvertised;
    private @Nullable RuleResults lastRefused;
    private List<Decision> refusal = List.of();

    /** Adds the results of a filter or a handler method, which the response's headers show. */
    public synchronized void addAdvertised(RuleResults results) {
        advertised.add(results);
    }

    /** Adds the results of any other method. They only count toward {@link #retryAfter}. */
    public synchronized void addUnadvertised(RuleResults results) {
        slowestUnadvertised = slowestOf(results.enforcedDecisions()).orElse(null);
    }

    /** Remembers a refusal without showing it, since the application may still catch the exception. */
    public synchronized void addRefused(RuleResults results) {
        lastRefused = results;
    }

    /** Shows a refusal that has become the response, along with the policies that were decided together with it. */
    public synchronized void showRefusal(Decision decision) {
        List<Decision> together = lastRefused == null ? List.of() : lastRefused.enforcedDecisions();
        refusal = together.contains(decision) ? together : List.of(decision);
    }

    public synchronized boolean isRefused() {
        return !refusal.isEmpty();
    }

    /** The decisions that the response describes. */
    public synchronized List<Decision> shown() {
        if (advertised.size() == 1 && refusal.isEmpty()) {
            return advertised.get(0).enforcedDecisions();
        }
        List<Decision> shown = new ArrayList<>(2);
        advertised.forEach(results -> shown.addAll(results.enforcedDecisions()));
        shown.addAll(refusal);
        return shown;
    }

    /** The longest wait of all policies, since one that admitted this request may have no room for its retry. */
    public synchronized Optional<Duration> retryAfter() {
        return slowestOf(shown()).flatMap(Decision::retryAfter);
    }

    public synchronized boolean wasCharged(Rule rule) {
        String policy = rule.policy().name();
        return advertised.stream()
                .flatMap(results -> results.rules().stream())
                .anyMatch(charged -> charged.policy().name().equals(policy));
    }

    private Optional<Decision> slowestOf(List<Decision> decisions) {
        return Stream.concat(decisions.stream(), Stream.ofNullable(slowestUnadvertised))
                .max(RuleResults.BY_RETRY_AFTER);
    }
}
