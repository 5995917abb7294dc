package dev.ratelimit.core;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.QuotaCache.Answer;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.directive.Directive;
import dev.ratelimit.core.internal.directive.InForce;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.DisabledStore;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.HashedKey;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Finds the limit that applies to a claim's key: an override, else the resolver's answer, else the plan or the policy. */
final class ClaimResolver {

    private final Store store;
    private final QuotaCache quotas;

    ClaimResolver(Store store, QuotaCache quotas) {
        this.store = store;
        this.quotas = quotas;
    }

    /** The future is complete unless a quota resolver has to be asked, and it never fails. */
    CompletableFuture<ResolvedClaim> resolve(Claim claim, Operation operation) {
        PolicyLimits planned = claim.limits;
        if (planned.isSameForAllKeys() || store instanceof DisabledStore) {
            Outcome known = planned.policy.unlimited() ? Outcome.UNLIMITED : null;
            return completedFuture(new ResolvedClaim(
                    planned.policy, requestOf(claim, limitOf(claim, planned), operation), known, false, false));
        }
        long now = store.directives().now();
        boolean asksResolver = planned.policy.quotaResolver().isPresent();
        HashedKey key = asksResolver || planned.directives.namesKeys() ? HashedKey.of(claim.key) : Directive.NO_KEY;
        InForce inForce = planned.directives.inForce(key, now);
        boolean answerMatters = asksResolver
                && !inForce.switchesOff()
                && (operation == Operation.CHARGE || inForce.blockedUntil() <= now);
        return answerMatters
                ? quotas.answerFor(planned.base.policy, claim.key, key)
                        .thenApply(answer -> resolve(claim, operation, inForce, answer, now))
                : completedFuture(resolve(claim, operation, inForce, Answer.NOTHING_SPECIAL, now));
    }

    private static ResolvedClaim resolve(Claim claim, Operation operation, InForce inForce, Answer answer, long now) {
        PolicyLimits own = ownLimits(claim.limits, inForce, answer);
        PolicyLimits applied = underOverrideForAll(own, inForce, answer);
        Policy policy = applied.policy;
        Limit limit = answer.isKnown()
                ? limitOf(claim, applied)
                : limitOf(claim, applied).asProvisional();
        if (operation == Operation.CHARGE) {
            // Work that has been done counts even if the key is now refused outright.
            PolicyLimits counted = policy.limit() > 0 ? applied : own.policy.limit() > 0 ? own : claim.limits;
            boolean counts = counted.policy.limit() > 0 && !counted.policy.unlimited();
            Limit charged = limitOf(claim, counted).withCalendar(limit.calendar());
            return new ResolvedClaim(
                    policy, requestOf(claim, charged, operation), counts ? null : Outcome.UNLIMITED, false, false);
        }
        boolean bannable = policy.ban().isPresent() && applied == own && claim.waits && !answer.isFallback();
        boolean provisional =
                !answer.isKnown() && policy.source() != QuotaSource.OVERRIDE && inForce.refusedUntil(policy) <= now;
        return new ResolvedClaim(
                policy, requestOf(claim, limit, operation), knownOutcome(policy, inForce, now), bannable, provisional);
    }

    private static PolicyLimits ownLimits(PolicyLimits planned, InForce inForce, Answer answer) {
        if (inForce.override() != null) {
            return planned.under(inForce.override().withCalendarOf(answer.quota()), QuotaSource.OVERRIDE);
        }
        return answer.quota() == null ? planned : planned.under(answer.quota(), QuotaSource.RESOLVER);
    }

    private static PolicyLimits underOverrideForAll(PolicyLimits own, InForce inForce, Answer answer) {
        if (inForce.switchesOff()) {
            return own.under(Quota.UNLIMITED, QuotaSource.OVERRIDE);
        }
        if (inForce.overrideForAll() == null || inForce.override() != null) {
            return own;
        }
        Policy cap = own.under(inForce.overrideForAll(), QuotaSource.OVERRIDE).policy;
        if (cap.limit() >= own.policy.limit() && cap.capacity() >= own.policy.capacity()) {
            return own;
        }
        Quota lower = Quota.of(Math.min(cap.limit(), own.policy.limit()))
                .withBurst(Math.min(cap.capacity(), own.policy.capacity()));
        return own.under(lower.withCalendarOf(answer.quota()), QuotaSource.OVERRIDE);
    }

    private static @Nullable Outcome knownOutcome(Policy policy, InForce inForce, long now) {
        if (policy.limit() == 0) {
            return Outcome.refusal(now, Outcome.NEVER);
        }
        long until = inForce.refusedUntil(policy);
        if (until > now) {
            return Outcome.refusal(now, until - now);
        }
        return policy.unlimited() ? Outcome.UNLIMITED : null;
    }

    private static Limit limitOf(Claim claim, PolicyLimits limits) {
        return claim.waits ? limits.limit : limits.limitWithoutWaiting;
    }

    private static CounterRequest requestOf(Claim claim, Limit limit, Operation operation) {
        long cost = operation == Operation.CHARGE ? Math.min(claim.cost, limit.maxCharge()) : claim.cost;
        return new CounterRequest(limit, claim.key, cost);
    }
}
