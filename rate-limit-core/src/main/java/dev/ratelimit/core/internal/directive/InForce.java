package dev.ratelimit.core.internal.directive;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import org.jspecify.annotations.Nullable;

/**
 * What the directives of a policy say about one key. The times are 0 if the key is not blocked or banned.
 *
 * @param changesAt when the first of these directives expires
 */
public record InForce(
        @Nullable Quota override,
        @Nullable Quota overrideForAll,
        long blockedUntil,
        long bannedUntil,
        long shadowBannedUntil,
        long changesAt) {

    static final InForce NOTHING = new InForce(null, null, 0, 0, 0, Long.MAX_VALUE);

    /** When the block or the ban ends. A ban holds only under a limit, and while the policy still has one configured. */
    public long refusedUntil(Policy policy) {
        long ban = policy.shadow() ? shadowBannedUntil : bannedUntil;
        return Math.max(blockedUntil, policy.unlimited() || policy.ban().isEmpty() ? 0 : ban);
    }

    public boolean switchesOff() {
        return overrideForAll != null && overrideForAll.unlimited();
    }
}
