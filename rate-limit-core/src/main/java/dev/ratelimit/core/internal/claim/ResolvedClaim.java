package dev.ratelimit.core.internal.claim;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.QuotaSource;
import dev.ratelimit.core.internal.ApiAccess;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.quota.KeyLimit;
import dev.ratelimit.core.internal.quota.PolicyLimits;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.threshold.Thresholds;
import dev.ratelimit.core.internal.threshold.WatchedKey;
import java.util.Comparator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A claim with the limit that applies to its key.
 *
 * @param known the outcome if no counter is needed for it, because the key is unlimited, is blocked or has a limit of 0
 * @param bannable whether a refusal would be the client's own doing, and so would count toward a ban
 * @param provisional whether a refusal would come from a limit that only stands in until the quota resolver has answered
 * @param notifies whether its counter's answer is checked against thresholds
 */
record ResolvedClaim(
        PolicyLimits applied,
        CounterRequest request,
        @Nullable Outcome known,
        boolean bannable,
        boolean provisional,
        boolean notifies,
        boolean reserves) {

    private static final Comparator<Policy> BY_LIMIT =
            Comparator.comparingLong(Policy::limit).thenComparingLong(Policy::capacity);

    /** The client's own quota may be far higher, so it must not be sent away for the rest of the month. */
    private static final long PROVISIONAL_RETRY_MICROS = 5_000_000;

    /** For a policy whose limit is the same for all keys. */
    static ResolvedClaim of(PlannedClaim claim, Operation operation) {
        PolicyLimits limits = claim.limits();
        Outcome known = limits.policy.unlimited() ? Outcome.UNLIMITED : null;
        return new ResolvedClaim(
                limits,
                requestOf(claim, operation, limits.limit(claim.waits())),
                known,
                false,
                false,
                limits.notifies && operation != Operation.PEEK,
                claim.reserves());
    }

    static ResolvedClaim of(PlannedClaim claim, Operation operation, KeyLimit found, long now) {
        PolicyLimits applied = found.applied();
        Limit limit = found.isKnown() ? applied.limit(claim.waits()) : applied.provisionalLimit(claim.waits());
        if (operation == Operation.CHARGE) {
            return ofCharge(claim, found, limit);
        }
        Outcome known = found.outcomeWithoutCounter(now, limit, claim.cost());
        boolean bannable = known == null && claim.waits() && found.isBannable();
        boolean provisional =
                !found.isKnown() && applied.policy.source() != QuotaSource.OVERRIDE && found.refusedUntil() <= now;
        return new ResolvedClaim(
                applied,
                requestOf(claim, operation, limit),
                known,
                bannable,
                provisional,
                known == null && found.notifies() && operation != Operation.PEEK,
                claim.reserves());
    }

    /** Work that has been done counts even if the key is now refused outright. */
    private static ResolvedClaim ofCharge(PlannedClaim claim, KeyLimit found, Limit limit) {
        PolicyLimits applied = found.applied();
        PolicyLimits counted =
                applied.policy.limit() > 0 ? applied : found.own().policy.limit() > 0 ? found.own() : claim.limits();
        Limit charged =
                counted.limit(claim.waits()).withCalendar(limit.calendar()).withOwn(limit.own());
        Outcome known = counted.counts() ? null : Outcome.UNLIMITED;
        return new ResolvedClaim(
                applied, requestOf(claim, Operation.CHARGE, charged), known, false, false, found.notifies(), false);
    }

    private static CounterRequest requestOf(PlannedClaim claim, Operation operation, Limit limit) {
        long cost = operation == Operation.CHARGE ? Math.min(claim.cost(), limit.maxCharge()) : claim.cost();
        return new CounterRequest(limit, claim.key(), cost);
    }

    Policy policy() {
        return applied.policy;
    }

    Decision decision(ApiAccess api, Thresholds thresholds, Outcome outcome, boolean allowed) {
        Outcome told = provisional ? outcome.withRetryWithin(PROVISIONAL_RETRY_MICROS) : outcome;
        if (notifies && (allowed || !outcome.fits())) {
            WatchedKey key = new WatchedKey(applied.store, policy(), request.limit(), request.key());
            told = thresholds.watch(key, request.cost(), told, reserves);
        }
        return api.decision(policy(), request.limit(), request.key(), request.cost(), told, allowed);
    }

    /** Whether this claim refuses the request, whatever the counters say. */
    boolean refusesOutright() {
        return known != null && !known.fits() && !policy().shadow();
    }

    boolean sharesCounterWith(ResolvedClaim other) {
        return request.limit().countsLike(other.request.limit())
                && request.key().equals(other.request.key())
                && applied.store == other.applied.store
                && Objects.equals(known, other.known);
    }

    /** The sum must fit under both claims' plans. Its decision names the one with the lower limit. */
    ResolvedClaim plus(ResolvedClaim other) {
        long cost = Math.min(request.cost(), Long.MAX_VALUE - other.request.cost()) + other.request.cost();
        return new ResolvedClaim(
                BY_LIMIT.compare(policy(), other.policy()) <= 0 ? applied : other.applied,
                new CounterRequest(request.limit().lowerOfEach(other.request.limit()), request.key(), cost),
                known,
                bannable && other.bannable,
                provisional || other.provisional,
                notifies && other.notifies,
                reserves || other.reserves);
    }
}
