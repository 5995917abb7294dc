package dev.ratelimit.core.store;

import dev.ratelimit.core.algorithm.Limit;
import dev.ratelimit.core.algorithm.Outcome;
import java.util.Comparator;
import java.util.List;

/** What one request asks of one counter. */
public record Demand(Counters counters, Limit limit, String key, long cost) {

    public static final Comparator<Demand> LOCK_ORDER =
            Comparator.comparing((Demand demand) -> demand.limit.policy()).thenComparing(Demand::key);

    public boolean isUnlimited() {
        return counters == Disabled.INSTANCE;
    }

    public boolean sharesCounterWith(Demand other) {
        return limit.policy().equals(other.limit.policy())
                && isUnlimited() == other.isUnlimited()
                && key.equals(other.key);
    }

    public Demand plus(long more) {
        return new Demand(counters, limit, key, cost > Long.MAX_VALUE - more ? Long.MAX_VALUE : cost + more);
    }

    /** Whether these outcomes let the request through: every demand fits, shadows aside. */
    public static boolean admitted(List<Demand> demands, List<Outcome> outcomes) {
        for (int i = 0; i < demands.size(); i++) {
            if (!outcomes.get(i).fits() && !demands.get(i).limit().shadow()) {
                return false;
            }
        }
        return true;
    }
}
