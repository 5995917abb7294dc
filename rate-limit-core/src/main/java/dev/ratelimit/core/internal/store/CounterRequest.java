package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import java.util.Comparator;
import java.util.List;

/** What one request asks of one counter. */
public record CounterRequest(Counters counters, Limit limit, String key, long cost) {

    public static final Comparator<CounterRequest> LOCK_ORDER = Comparator.comparing(
                    (CounterRequest demand) -> demand.limit.policy())
            .thenComparing(CounterRequest::key);

    public boolean isUnlimited() {
        return counters == DisabledStore.INSTANCE;
    }

    public boolean sharesCounterWith(CounterRequest other) {
        return limit.policy().equals(other.limit.policy())
                && isUnlimited() == other.isUnlimited()
                && key.equals(other.key);
    }

    public CounterRequest plus(long more) {
        return new CounterRequest(counters, limit, key, cost > Long.MAX_VALUE - more ? Long.MAX_VALUE : cost + more);
    }

    /** Whether these outcomes let the request through: every demand fits, shadows aside. */
    public static boolean admitted(List<CounterRequest> demands, List<Outcome> outcomes) {
        for (int i = 0; i < demands.size(); i++) {
            if (!outcomes.get(i).fits() && !demands.get(i).limit().shadow()) {
                return false;
            }
        }
        return true;
    }
}
