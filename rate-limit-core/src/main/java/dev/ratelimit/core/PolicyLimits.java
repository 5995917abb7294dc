package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.store.Store;
import java.util.Map;
import java.util.TreeMap;

/** A policy, or one plan of it, with its limits worked out once for all decisions. */
record PolicyLimits(
        Store store, Policy policy, Limit limit, Limit limitWithoutWaiting, Map<String, PolicyLimits> plans) {

    static PolicyLimits of(Policy policy, Store store) {
        Map<String, PolicyLimits> plans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        policy.plans().forEach((name, plan) -> plans.put(name, of(plan, store)));
        Limit limit = store.limitOf(policy);
        return new PolicyLimits(store, policy, limit, limit.withoutWaiting(), plans);
    }
}
