package dev.ratelimit.core.internal.claim;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;

/** Why a policy refused a call, in the words that every protocol gives its caller. */
public enum RefusalReason {
    USED_UP("The rate limit is used up."),
    TOO_MANY_RUNNING("Too many requests are running at once."),
    CLOSED("The rate limit allows no requests."),
    COST_TOO_HIGH("The cost of this request can never fit within the rate limit."),
    COST_INVALID("This request has an invalid cost, such as a negative amount.");

    /** Stands for a cost that is negative, overflows or cannot be evaluated. No limit has room for it. */
    public static final long INVALID_COST = Long.MAX_VALUE;

    private final String sentence;

    RefusalReason(String sentence) {
        this.sentence = sentence;
    }

    public static RefusalReason of(Decision refusal) {
        if (refusal.retryAfter().isPresent()) {
            // A block asks no counter, so it shows nothing as used.
            return refusal.policy().algorithm() == Algorithm.CONCURRENCY && refusal.used() > 0
                    ? TOO_MANY_RUNNING
                    : USED_UP;
        }
        if (refusal.policy().limit() == 0) {
            return CLOSED;
        }
        return refusal.cost() == INVALID_COST ? COST_INVALID : COST_TOO_HIGH;
    }

    public String sentence() {
        return sentence;
    }
}
