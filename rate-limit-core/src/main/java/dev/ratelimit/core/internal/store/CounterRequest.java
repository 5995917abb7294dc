package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import java.util.List;

/** What one request asks of one counter. The limit comes with each request, because plans share counters. */
public record CounterRequest(Limit limit, String key, long cost) {

    /** Whether these outcomes admit the requests, which they do if every request fits or is a shadow. */
    public static boolean allAdmitted(List<CounterRequest> requests, List<Outcome> outcomes) {
        for (int i = 0; i < requests.size(); i++) {
            if (!outcomes.get(i).fits() && !requests.get(i).limit().shadow()) {
                return false;
            }
        }
        return true;
    }
}
