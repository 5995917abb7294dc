package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.store.Counters;
import dev.ratelimit.core.internal.store.DisabledStore;
import java.util.Map;
import java.util.TreeMap;

/** A policy, or one plan of it, with everything that a decision needs worked out beforehand. */
record Binding(Policy policy, Counters counters, Limit limit, Limit limitWithoutWaiting, Map<String, Binding> plans) {

    static Binding of(Policy policy, Counters counters) {
        Map<String, Binding> plans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        policy.plans()
                .forEach((name, plan) ->
                        plans.put(name, of(plan, plan.unlimited() ? DisabledStore.INSTANCE : counters)));
        Limit limit = counters.adapt(Limit.of(policy));
        return new Binding(policy, counters, limit, limit.withoutWaiting(), plans);
    }
}
