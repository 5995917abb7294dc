package dev.ratelimit.spring.internal.response;

import dev.ratelimit.core.Decision;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.support.Lists;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The decisions made for one request, across all its stages and dispatches. */
public final class RequestDecisions {

    private List<Rule> charged = List.of();
    private List<Decision> advertised = List.of();
    private List<Decision> waivable = List.of();
    private @Nullable Decision slowestUnadvertised;
    private @Nullable Admission lastRefused;
    private List<Decision> refusal = List.of();

    /**
     * Remembers an admission, and returns whether that has changed what is {@link #shown}. A refusal is not shown yet, since the
     * application may still catch the exception.
     *
     * @param advertise whether it is that of a filter or a handler. Any other only counts toward {@link #retryAfter}.
     */
    public synchronized boolean add(Admission admission, boolean advertise) {
        if (!admission.allowed()) {
            lastRefused = admission;
            return false;
        }
        if (!advertise) {
            slowestUnadvertised = slowestOf(admission.enforcedDecisions());
            return false;
        }
        charged = Lists.concat(charged, admission.rules());
        advertised = Lists.concat(advertised, admission.enforcedDecisions());
        waivable = Lists.concat(waivable, admission.decisions());
        return true;
    }

    /** Shows a refusal that has become the response, along with the policies that were decided together with it. */
    synchronized void showRefusal(Decision decision) {
        List<Decision> together = lastRefused == null ? List.of() : lastRefused.enforcedDecisions();
        refusal = together.contains(decision) ? together : List.of(decision);
    }

    /** Keeps a request that ends in a refusal out of the usage records of the stages that had admitted it. */
    synchronized void waive() {
        waivable.forEach(Decision::waive);
    }

    /** Says that a stream has been served in part, so it stays in the records even if a refusal ends it. */
    public synchronized void servedInPart() {
        waivable = List.of();
    }

    public synchronized boolean isRefused() {
        return !refusal.isEmpty();
    }

    /** The decisions that the response describes. */
    public synchronized List<Decision> shown() {
        return Lists.concat(advertised, refusal);
    }

    /** The longest wait of all policies, since one that admitted this request may have no room for its retry. */
    synchronized Optional<Duration> retryAfter() {
        return Optional.ofNullable(slowestOf(shown())).flatMap(Decision::retryAfter);
    }

    /** Leaves out the rules whose policy the request has been charged already. */
    public synchronized List<Rule> uncharged(List<Rule> rules) {
        return charged.isEmpty()
                ? rules
                : Lists.filter(rules, rule -> !wasCharged(rule.policy().name()));
    }

    private boolean wasCharged(String policy) {
        return charged.stream().anyMatch(rule -> rule.policy().name().equals(policy));
    }

    private @Nullable Decision slowestOf(List<Decision> decisions) {
        List<Decision> all =
                slowestUnadvertised == null ? decisions : Lists.concat(decisions, List.of(slowestUnadvertised));
        return all.isEmpty() ? null : Collections.max(all, Admission.BY_RETRY_AFTER);
    }
}
