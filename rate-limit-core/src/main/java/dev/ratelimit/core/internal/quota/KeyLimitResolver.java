package dev.ratelimit.core.internal.quota;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaSource;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.ApiAccess;
import dev.ratelimit.core.internal.directive.Directive;
import dev.ratelimit.core.internal.directive.InForce;
import dev.ratelimit.core.internal.quota.QuotaCache.Answer;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.HashedKey;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Finds the limit that applies to a key: an override, else the resolver's answer, else the plan's or the policy's. */
public final class KeyLimitResolver implements AutoCloseable {

    private final QuotaCache quotas;
    private final KeyLimitCache remembered;

    public KeyLimitResolver(ApiAccess api, TimeSource time, Duration quotaRefresh, long maxSize) {
        quotas = new QuotaCache(api, time, quotaRefresh, maxSize);
        remembered = new KeyLimitCache(maxSize);
    }

    /** Has the quota resolvers asked again whenever a directive in this store says so. */
    public void follow(Store store) {
        store.directives().table().onRefresh(quotas);
    }

    /** What was last found for a key, unless a directive has come since. It may no longer {@linkplain #holds hold}. */
    public @Nullable KeyLimit remembered(PolicyLimits planned, String key) {
        KeyLimit cached = remembered.get(planned, dependsOnKey(planned) ? key : "");
        return cached != null && cached.version() == planned.directives.version() ? cached : null;
    }

    public boolean holds(KeyLimit limit, long now) {
        return now < limit.changesAt() && !quotas.isDue(limit.refreshAt());
    }

    private static boolean dependsOnKey(PolicyLimits planned) {
        return planned.hasResolver || planned.directives.namesKeys();
    }

    /** The future is complete unless a quota resolver has to be asked, and it never fails. */
    public CompletableFuture<KeyLimit> lookUp(PolicyLimits planned, String claimed, Operation operation, long now) {
        // The version is read first, so that a change during the lookup makes the result outdated.
        long version = planned.directives.version();
        boolean dependsOnKey = dependsOnKey(planned);
        String key = dependsOnKey ? claimed : "";
        HashedKey hashed = dependsOnKey ? HashedKey.of(key) : Directive.NO_KEY;
        InForce inForce = planned.directives.inForce(hashed, now);
        boolean blocked = operation != Operation.CHARGE && inForce.blockedUntil() > now;
        // A call that is not counted still needs the client's calendar for its usage record.
        boolean recorded = planned.usage != null && (inForce.switchesOff() || planned.policy.shadow());
        boolean answerMatters = planned.hasResolver && (recorded || !(inForce.switchesOff() || blocked));
        CompletableFuture<Answer> asked = answerMatters
                ? quotas.answerFor(planned.base.policy, key, hashed, () -> recordedQuota(planned.base, key))
                : completedFuture(Answer.NOTHING_SPECIAL);
        return asked.thenApply(answer -> {
            KeyLimit found = keyLimitOf(planned, key, version, inForce, answer);
            if (operation != Operation.CHARGE) {
                remembered.put(found);
            }
            return found;
        });
    }

    /** The resolver's answer under which the key was last charged, on any instance. */
    private static CompletableFuture<Optional<Quota>> recordedQuota(PolicyLimits base, String key) {
        return base.store
                .recordedLimit(base.provisionalLimit(true), key)
                .thenApply(recorded -> recorded.filter(own -> own.count() > 0 && !own.ofPlan())
                        .filter(own -> own.count() != base.policy.limit() || own.capacity() != base.policy.capacity())
                        .map(own -> Quota.of(own.count()).withBurst(own.capacity())));
    }

    /** For a policy that is replaced, since the calls under way may be to the resolver that it had before. */
    public void disownCalls(String policy) {
        quotas.disownCalls(policy);
    }

    public void forget(String policy) {
        quotas.forget(policy);
        remembered.forget(policy);
    }

    private static KeyLimit keyLimitOf(PolicyLimits planned, String key, long version, InForce inForce, Answer answer) {
        PolicyLimits own = ownLimits(planned, inForce, answer);
        PolicyLimits applied = underOverrideForAll(own, inForce, answer);
        return new KeyLimit(
                planned,
                key,
                own,
                applied,
                inForce.refusedUntil(applied.policy),
                answer.isKnown(),
                answer.isFallback(),
                version,
                inForce.changesAt(),
                answer.refreshAt());
    }

    private static PolicyLimits ownLimits(PolicyLimits planned, InForce inForce, Answer answer) {
        PolicyLimits own = answer.quota() == null ? planned : planned.under(answer.quota(), QuotaSource.RESOLVER);
        // A recorded quota may be out of date, so it only ever raises the limit.
        if (!answer.isKnown()
                && own.policy.limit() <= planned.policy.limit()
                && own.policy.capacity() <= planned.policy.capacity()) {
            own = planned;
        }
        return inForce.override() == null
                ? own
                : own.under(withCalendarOf(answer, inForce.override()), QuotaSource.OVERRIDE);
    }

    private static PolicyLimits underOverrideForAll(PolicyLimits own, InForce inForce, Answer answer) {
        if (inForce.switchesOff()) {
            return own.under(withCalendarOf(answer, Quota.UNLIMITED), QuotaSource.OVERRIDE);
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
        return own.under(withCalendarOf(answer, lower), QuotaSource.OVERRIDE);
    }

    /** An override keeps the customer's zone and anchor, where it states none of its own. */
    private static Quota withCalendarOf(Answer answer, Quota override) {
        Optional<Quota> own = Optional.ofNullable(answer.quota());
        Quota zoned = override.zone()
                .or(() -> own.flatMap(Quota::zone))
                .map(override::withZone)
                .orElse(override);
        return zoned.anchor()
                .or(() -> own.flatMap(Quota::anchor))
                .map(zoned::withAnchor)
                .orElse(zoned);
    }

    @Override
    public void close() {
        quotas.close();
    }
}
