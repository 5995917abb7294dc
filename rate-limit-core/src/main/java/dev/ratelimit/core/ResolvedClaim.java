package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import org.jspecify.annotations.Nullable;

/**
 * A claim with the limit that applies to its key.
 *
 * @param known the outcome if no counter is needed for it, because the key is unlimited, is blocked or has a limit of 0
 * @param bannable whether a refusal would be the client's own doing, and so would count toward a ban
 */
record ResolvedClaim(
        Policy policy, CounterRequest request, @Nullable Outcome known, boolean bannable) {

    /** Whether this claim refuses the request, whatever the counters say. */
    boolean refusesOutright() {
        return known != null && !known.fits() && !policy.shadow();
    }
}
