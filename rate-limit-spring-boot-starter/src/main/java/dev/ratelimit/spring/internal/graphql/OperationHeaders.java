package dev.ratelimit.spring.internal.graphql;

import dev.ratelimit.core.Decision;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.Refusal;
import dev.ratelimit.spring.internal.response.RequestDecisions;
import dev.ratelimit.spring.internal.rule.Rule;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects the decisions of an operation's policies and fields, for the headers of its response. */
final class OperationHeaders {

    private final RateLimitHeaders limits;
    private final RequestDecisions decisions = new RequestDecisions();

    /** Only the tightest admission of each method is kept, since it may be called for each element of a long list. */
    private final Map<List<Rule>, Admission> admitted = new LinkedHashMap<>(4);

    private @Nullable RuntimeException refused;

    OperationHeaders(RateLimitHeaders limits) {
        this.limits = limits;
    }

    synchronized void record(Admission admission, boolean advertised) {
        if (!admission.allowed()) {
            decisions.add(admission, advertised);
        } else if (advertised && !admission.isEmpty()) {
            admitted.merge(
                    admission.rules(), admission, (one, other) -> remaining(other) < remaining(one) ? other : one);
        }
    }

    private static long remaining(Admission admission) {
        return admission.enforcedDecisions().stream()
                .mapToLong(Decision::remaining)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    synchronized Refusal refuse(RuntimeException exception) {
        refused = exception;
        return Refusal.of(exception, decisions, limits);
    }

    synchronized Map<String, String> values() {
        admitted.values().forEach(admission -> decisions.add(admission, true));
        Map<String, String> values = new LinkedHashMap<>();
        limits.describe(decisions.shown(), values::put);
        if (refused != null) {
            Refusal refusal = refuse(refused);
            refusal.staleHeaders().forEach(values::remove);
            values.putAll(refusal.headers());
        }
        return values;
    }
}
