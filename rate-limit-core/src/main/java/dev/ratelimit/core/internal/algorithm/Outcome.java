package dev.ratelimit.core.internal.algorithm;

import org.jspecify.annotations.Nullable;

/**
 * What one counter says to one request.
 *
 * @param fits whether the counter had room
 * @param now the store's time
 * @param chargedAt the time under which the charge is filed: {@code now}, unless the clock has stepped back
 * @param charged the cost that was taken
 * @param receipt what the store needs to find the charge again; null if there is nothing to refund
 */
public record Outcome(
        boolean fits,
        long remaining,
        long retryAfter,
        long resetAfter,
        long delay,
        long now,
        long chargedAt,
        long charged,
        @Nullable Object receipt) {

    /** The {@code retryAfter} of a cost that can never fit. */
    public static final long NEVER = Long.MAX_VALUE;

    public static final Outcome UNLIMITED = new Outcome(true, Long.MAX_VALUE, 0, 0, 0, 0, 0, 0, null);

    public boolean isUnlimited() {
        return remaining == Long.MAX_VALUE;
    }

    /** This outcome for a caller that gave up waiting. */
    public Outcome refused() {
        return new Outcome(false, remaining, Math.max(retryAfter, delay), resetAfter, 0, now, chargedAt, 0, null);
    }
}
