package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.algorithm.Limit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One operation on one or more counters. */
public record Command(Kind kind, List<Step> steps) {

    public enum Kind {
        /** All steps or none, shadows aside. */
        ACQUIRE,
        PEEK,
        CHARGE,
        REFUND,
        RESET
    }

    /**
     * The part of a call that concerns one counter.
     *
     * @param backlog usage that was admitted locally, to be charged first whatever the call is
     * @param chargedAt for a refund, when the charge was made
     * @param chargedLate for a refund, whether the charge came in a backlog, and so may be older than its counter
     */
    public record Step(
            Limit limit,
            HashedKey client,
            long cost,
            @Nullable PendingUsage backlog,
            long chargedAt,
            boolean chargedLate) {

        Step(Limit limit, HashedKey client, long cost, @Nullable PendingUsage backlog) {
            this(limit, client, cost, backlog, 0, false);
        }
    }
}
