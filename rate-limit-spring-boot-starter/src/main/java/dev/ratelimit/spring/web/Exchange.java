package dev.ratelimit.spring.web;

import dev.ratelimit.spring.rule.Passage;
import dev.ratelimit.spring.rule.Rule;
import dev.ratelimit.spring.rule.Verdict;
import jakarta.servlet.ServletRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the gates have decided for one request, across all its dispatches. */
final class Exchange {

    static final String ATTRIBUTE = Exchange.class.getName();

    final Refunds refunds = new Refunds();

    private final List<Passage> advertised = new ArrayList<>(2);
    private @Nullable Verdict slowestUnadvertised;
    private @Nullable Passage refused;
    private List<Verdict> refusal = List.of();

    static Exchange of(ServletRequest request) {
        Exchange exchange = find(request);
        if (exchange == null) {
            exchange = new Exchange();
            request.setAttribute(ATTRIBUTE, exchange);
        }
        return exchange;
    }

    static @Nullable Exchange find(ServletRequest request) {
        return (Exchange) request.getAttribute(ATTRIBUTE);
    }

    synchronized void admitted(Passage passage) {
        advertised.add(passage);
    }

    synchronized void admittedQuietly(Passage passage) {
        slowestUnadvertised = slowestOf(passage.verdicts()).orElse(null);
    }

    /** Of all policies that were consulted, since an earlier one may have given this request its last token. */
    synchronized Optional<Duration> longestWait() {
        return slowestOf(verdicts()).flatMap(verdict -> verdict.decision().retryAfter());
    }

    private Optional<Verdict> slowestOf(List<Verdict> verdicts) {
        return Stream.concat(verdicts.stream(), Stream.ofNullable(slowestUnadvertised))
                .max(Verdict.BY_WAIT);
    }

    /** The application may yet catch the exception, so this shows in the response only once that is a 429. */
    synchronized void refused(Passage passage) {
        refused = passage;
    }

    synchronized boolean hasPaid(Rule rule) {
        String policy = rule.policy().name();
        return advertised.stream()
                .flatMap(passage -> passage.rules().stream())
                .anyMatch(paid -> paid.policy().name().equals(policy));
    }

    synchronized List<Verdict> verdicts() {
        if (advertised.size() == 1 && refusal.isEmpty()) {
            return advertised.get(0).verdicts();
        }
        List<Verdict> verdicts = new ArrayList<>(2);
        advertised.forEach(passage -> verdicts.addAll(passage.verdicts()));
        verdicts.addAll(refusal);
        return verdicts;
    }

    /** Adds the gate that a refusal came from, or the refusal alone if the application's own code got it. */
    synchronized void answerWith(Verdict verdict) {
        List<Verdict> ofGate = refused == null ? List.of() : refused.verdicts();
        refusal = ofGate.stream().anyMatch(each -> each.decision() == verdict.decision()) ? ofGate : List.of(verdict);
    }
}
