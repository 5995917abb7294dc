package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import org.jspecify.annotations.Nullable;

/**
 * A claim with the limit that applies to its key.
 *
 * @param known the outcome if no counter is needed for it, because the key is unlimited, is blocked or has a limit of 0
 * @param bannable whether a refusal would be the client's own doing, and so would count toward a ban
 * @param provisional whether a refusal would come from a limit that only stands in until the quota resolver has answered
 */
record ResolvedClaim(
        Policy policy, CounterRequest request, @Nullable Outcome known, boolean bannable, boolean provisional) {

    /** The client's own quota may be far higher, so it must not be sent away for the rest of the month. */
    private static final long PROVISIONAL_RETRY_MICROS = 5_000_000;

    Decision decision(Outcome outcome, boolean allowed) {
        Outcome told = provisional ? outcome.withRetryWithin(PROVISIONAL_RETRY_MICROS) : outcome;
        return new Decision(policy, request.limit(), request.key(), told, allowed);
    }

    /** Whether this claim refuses the request, whatever the counters say. */
    boolean refusesOutright() {
        return known != null && !known.fits() && !policy.shadow();
    }
}
