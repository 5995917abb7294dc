package dev.ratelimit.core.internal.quota;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import org.jspecify.annotations.Nullable;

/**
 * What applies to one key under one plan. It is one flat object, because each further one would cost a wait for memory.
 *
 * @param own the limit without the override for all keys
 * @param refusedUntil when the key's block or ban ends, or 0
 * @param isKnown false if the quota resolver has never answered for the key
 * @param isFallback whether the quota resolver's latest call failed
 * @param version the version of the policy's directives that this was worked out from
 * @param changesAt when the first of the key's directives expires
 * @param refreshAt when the quota resolver is to be asked again
 */
public record KeyLimit(
        PolicyLimits planned,
        String key,
        PolicyLimits own,
        PolicyLimits applied,
        long refusedUntil,
        boolean isKnown,
        boolean isFallback,
        long version,
        long changesAt,
        long refreshAt) {

    /** The store's time, or 0 if no time matters to this limit, since reading the clock costs as much as deciding. */
    public long now() {
        return changesAt == Long.MAX_VALUE && applied.policy.limit() > 0
                ? 0
                : applied.store.directives().now();
    }

    /** Whether a counter decides, under a limit that is known. */
    public boolean isCounted() {
        return isKnown && refusedUntil == 0 && applied.counts();
    }

    /** The outcome if the key is unlimited, is blocked or has a limit of 0. Otherwise it is null. */
    public @Nullable Outcome outcomeWithoutCounter(long now, Limit limit, long cost) {
        if (applied.policy.limit() == 0) {
            return Outcome.refusal(now, Outcome.NEVER);
        }
        if (refusedUntil > now) {
            return Outcome.refusal(now, Math.max(refusedUntil - now, waitForQuota(limit, cost)));
        }
        return applied.policy.unlimited() ? Outcome.UNLIMITED : null;
    }

    /** A ban can end long before the quota that led to it is back. */
    private long waitForQuota(Limit limit, long cost) {
        return applied.policy.ban().isPresent() && isKnown && applied.counts() && cost <= limit.capacity()
                ? applied.store.knownWait(new CounterRequest(limit, key, cost))
                : 0;
    }

    /** Whether a refusal is the client's own doing, and so counts toward a ban. */
    public boolean isBannable() {
        return applied == own && !isFallback && applied.bans;
    }

    /** Whether thresholds are announced. They are not under a limit that is no quota of the client's. */
    public boolean notifies() {
        return applied.notifies && applied == own && isKnown && !isFallback;
    }
}
