package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.algorithm.Limit;

/** A change to a shared counter that needs no decision. The backend applies it once, however often it is sent. */
public sealed interface Adjustment {

    Limit limit();

    /**
     * Usage that this instance admitted by itself. {@link PendingUsage} explains its two parts.
     *
     * @param sequence grows with each report of this instance
     * @param detached whether it is sent apart from its counter's other reports, and so needs a marker of its own
     */
    record UsageReport(Limit limit, long sequence, long older, long olderAt, long newer, long newerAt, boolean detached)
            implements Adjustment {}

    /**
     * A charge to undo.
     *
     * @param reported whether the charge arrived in a report, and so may be older than the counter that holds it
     */
    record Refund(Limit limit, long cost, long chargedAt, boolean reported) implements Adjustment {}
}
