package dev.ratelimit.core;

import dev.ratelimit.core.internal.directive.Directive;
import dev.ratelimit.core.internal.directive.Directive.Kind;
import dev.ratelimit.core.internal.directive.Directives;
import dev.ratelimit.core.internal.directive.InForce;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.HashedKey;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What an operator can do to a key or to all keys: override, block and reset. */
final class KeyControls {

    private static final int MAX_WRITES = 200;

    private final Store store;
    private final Directives directives;
    private final BanCounter bans;

    KeyControls(Store store, BanCounter bans) {
        this.store = store;
        this.bans = bans;
        directives = store.directives();
    }

    /** A null key stands for all keys. */
    void override(PolicyLimits limits, @Nullable String key, Quota quota, Duration ttl) {
        limits.policy.validator().checkQuota("", quota);
        limits.policy.validator().checkTime("ttl", ttl);
        write(List.of(new Directive(overrideId(limits, key), directives.now() + Micros.of(ttl), quota)));
        log(limits, key, "is " + quota + " for " + Micros.format(ttl));
    }

    void clearOverride(PolicyLimits limits, @Nullable String key) {
        write(List.of(Directive.removing(overrideId(limits, key))));
        log(limits, key, "is cleared");
    }

    private static Directive.Id overrideId(PolicyLimits limits, @Nullable String key) {
        return key == null
                ? new Directive.Id(Kind.OVERRIDE_ALL, limits.policy.name(), Directive.NO_KEY)
                : new Directive.Id(Kind.OVERRIDE, limits.policy.name(), HashedKey.of(key));
    }

    /** The key may be a secret, so it is left out. */
    private static void log(PolicyLimits limits, @Nullable String key, String change) {
        System.getLogger(RateLimiter.class.getName())
                .log(
                        Level.INFO,
                        "The override of policy '" + limits.policy.name() + "' for "
                                + (key == null ? "all keys " : "one key ") + change);
    }

    Overrides overrides(PolicyLimits limits) {
        long now = directives.now();
        Directive all = limits.directives.find(Kind.OVERRIDE_ALL, Directive.NO_KEY, now);
        int keys = limits.directives.count(Kind.OVERRIDE, now);
        return all == null
                ? new Overrides(null, null, keys)
                : new Overrides(all.quota(), Micros.toInstant(all.expiresAt()), keys);
    }

    void refreshQuota(PolicyLimits limits, String key) {
        directives.announce(Directive.of(Kind.REFRESH, limits.policy.name(), key, 0));
    }

    void block(PolicyLimits limits, String key, Duration duration) {
        limits.policy.validator().checkTime("the block's duration", duration);
        if (!directives.announce(
                Directive.of(Kind.BLOCK, limits.policy.name(), key, directives.now() + Micros.of(duration)))) {
            throw Kind.BLOCK.tooMany();
        }
    }

    Duration blockedFor(PolicyLimits limits, String key) {
        if (!limits.directives.namesKeys()) {
            return Duration.ZERO;
        }
        long now = directives.now();
        InForce inForce = limits.directives.inForce(HashedKey.of(key), now);
        return Micros.toDuration(Math.max(0, inForce.refusedUntil(limits.policy) - now));
    }

    void reset(PolicyLimits limits, String key) {
        String policy = limits.policy.name();
        Futures.await(store.execute(Operation.RESET, List.of(new CounterRequest(limits.limit, key, 0))));
        Futures.await(bans.reset(policy, key));
        try {
            // Also if no block is known here, since another instance may have made one a moment ago.
            write(Stream.of(Kind.values())
                    .filter(Kind::isBlock)
                    .map(kind -> Directive.of(kind, policy, key, 0))
                    .toList());
        } catch (RateLimiterUnavailableException e) {
            if (!blockedFor(limits, key).isZero()) {
                throw e;
            }
        }
    }

    void liftAllBlocks() {
        List<Directive> removals = directives.table().all().stream()
                .map(Directive::id)
                .filter(id -> id.kind().isBlock())
                .map(Directive::removing)
                .toList();
        for (int from = 0; from < removals.size(); from += MAX_WRITES) {
            write(removals.subList(from, Math.min(removals.size(), from + MAX_WRITES)));
        }
    }

    private void write(List<Directive> changes) {
        Futures.await(directives.write(changes));
    }
}
