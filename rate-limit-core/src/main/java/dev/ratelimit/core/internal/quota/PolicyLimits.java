package dev.ratelimit.core.internal.quota;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaSource;
import dev.ratelimit.core.internal.ApiAccess;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.OwnLimit;
import dev.ratelimit.core.internal.directive.PolicyDirectives;
import dev.ratelimit.core.internal.store.DisabledStore;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.usage.UsageRecords;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A policy under one quota (its own, a plan's or a customer's), with its limits worked out once for all decisions. */
public final class PolicyLimits {

    private static final int MAX_CACHED_QUOTAS = 10_000;

    public final Store store;
    public final Policy policy;
    public final PolicyDirectives directives;

    /** Whether thresholds are announced under this limit. */
    public final boolean notifies;

    /** Where admitted calls are recorded. It is null if the policy keeps no usage, or is switched off. */
    public final @Nullable UsageRecords usage;

    /** The policy under its own quota. */
    final PolicyLimits base;

    /** These repeat the policy, whose {@code Optional}s would be garbage on each decision. */
    final boolean hasResolver;

    final boolean bans;

    private final ApiAccess api;
    private final Limit limit;
    private final Limit limitWithoutWaiting;
    private @Nullable Limit provisional;
    private final Map<String, PolicyLimits> plans = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private final Cache<SourcedQuota, PolicyLimits> byQuota;

    /** Whether only a directive could give a key another limit. */
    private final boolean fixed;

    /** Unlike an unlimited plan, a policy that is switched off knows no overrides, resolver or blocks. */
    private final boolean switchedOff;

    public PolicyLimits(ApiAccess api, Policy policy, Store store) {
        this(api, policy, store, null, ownLimitOf(policy));
        policy.plans()
                .forEach((name, plan) -> plans.put(name, new PolicyLimits(api, plan, store, this, ownLimitOf(plan))));
    }

    private static OwnLimit ownLimitOf(Policy policy) {
        boolean ofPlan =
                policy.source() == QuotaSource.PLAN && policy.quotaResolver().isPresent();
        return policy.unlimited()
                ? OwnLimit.ofStored(0, 0)
                : new OwnLimit(policy.limit(), policy.capacity(), ofPlan, false);
    }

    private PolicyLimits(ApiAccess api, Policy policy, Store store, @Nullable PolicyLimits base, OwnLimit own) {
        this.api = api;
        this.store = store;
        this.policy = policy;
        this.base = base == null ? this : base;
        hasResolver = policy.quotaResolver().isPresent();
        bans = policy.ban().isPresent();
        boolean hasOneLimit = base == null && policy.plans().isEmpty() && !hasResolver;
        limit = store.limitOf(policy).withOwn(hasOneLimit ? null : own);
        notifies = !policy.notifyAt().isEmpty() && !policy.shadow() && counts();
        limitWithoutWaiting = limit.withoutWaiting();
        directives = store.directives().table().of(policy.name());
        byQuota = base == null
                ? Caffeine.newBuilder()
                        .maximumSize(MAX_CACHED_QUOTAS)
                        .executor(Runnable::run)
                        .build()
                : base.byQuota;
        fixed = policy.limit() > 0 && !hasResolver && !bans;
        switchedOff = this.base.policy.unlimited() || store instanceof DisabledStore;
        usage = policy.keepUsage().isEmpty() || switchedOff ? null : store.usage();
    }

    /** Whether this limit applies as it is, whatever the key. */
    public boolean isSameForAllKeys() {
        return (fixed && directives.isEmpty()) || switchedOff;
    }

    /** Whether a counter decides, which it does not for a limit of 0 or an unlimited quota. */
    public boolean counts() {
        return policy.limit() > 0 && !policy.unlimited();
    }

    public Limit limit(boolean waits) {
        return waits ? limit : limitWithoutWaiting;
    }

    /** The limit for a key that the quota resolver has not answered for. */
    public Limit provisionalLimit(boolean waits) {
        Limit made = provisional;
        if (made == null) {
            provisional = made = limit.asProvisional().withOwn(limit.ownLimit().asGuess());
        }
        return waits ? made : made.withoutWaiting();
    }

    public PolicyLimits forPlan(@Nullable String plan) {
        return plan == null ? this : plans.getOrDefault(plan, this);
    }

    PolicyLimits under(Quota quota, QuotaSource source) {
        OwnLimit overridden = source == QuotaSource.OVERRIDE ? limit.ownLimit() : null;
        return byQuota.get(new SourcedQuota(quota, source, overridden), key -> {
            Policy under = api.under(base.policy, quota, source);
            return new PolicyLimits(api, under, store, base, overridden != null ? overridden : ownLimitOf(under));
        });
    }

    private record SourcedQuota(
            Quota quota, QuotaSource source, @Nullable OwnLimit overridden) {}
}
