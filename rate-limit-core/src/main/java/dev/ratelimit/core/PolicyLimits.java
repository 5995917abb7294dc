package dev.ratelimit.core;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.directive.PolicyDirectives;
import dev.ratelimit.core.internal.store.Store;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A policy under one quota (its own, a plan's or a customer's), with its limits worked out once for all decisions. */
final class PolicyLimits {

    private static final int MAX_CACHED_QUOTAS = 10_000;

    final Store store;
    final Policy policy;
    final Limit limit;
    private final Limit limitWithoutWaiting;
    final PolicyDirectives directives;

    /** The policy under its own quota. */
    final PolicyLimits base;

    private final Map<String, PolicyLimits> plans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Cache<SourcedQuota, PolicyLimits> byQuota;
    private final boolean fixed;

    PolicyLimits(Policy policy, Store store) {
        this(policy, store, null);
        policy.plans().forEach((name, plan) -> plans.put(name, new PolicyLimits(plan, store, this)));
    }

    private PolicyLimits(Policy policy, Store store, @Nullable PolicyLimits base) {
        this.store = store;
        this.policy = policy;
        this.base = base == null ? this : base;
        limit = store.limitOf(policy);
        limitWithoutWaiting = limit.withoutWaiting();
        directives = store.directives().table().of(policy.name());
        byQuota = base == null
                ? Caffeine.newBuilder()
                        .maximumSize(MAX_CACHED_QUOTAS)
                        .executor(Runnable::run)
                        .build()
                : base.byQuota;
        fixed = policy.limit() > 0
                && policy.quotaResolver().isEmpty()
                && policy.ban().isEmpty();
    }

    /** Whether this limit applies as it is, whatever the key. */
    boolean isSameForAllKeys() {
        return (fixed && directives.isEmpty()) || isSwitchedOff();
    }

    /** Unlike an unlimited plan, such a policy knows no overrides, resolver or blocks. */
    private boolean isSwitchedOff() {
        return base.policy.unlimited();
    }

    Limit limit(boolean waits) {
        return waits ? limit : limitWithoutWaiting;
    }

    PolicyLimits forPlan(@Nullable String plan) {
        return plan == null ? this : plans.getOrDefault(plan, this);
    }

    PolicyLimits under(Quota quota, QuotaSource source) {
        return byQuota.get(
                new SourcedQuota(quota, source),
                key -> new PolicyLimits(base.policy.under(quota, source), store, base));
    }

    private record SourcedQuota(Quota quota, QuotaSource source) {}
}
