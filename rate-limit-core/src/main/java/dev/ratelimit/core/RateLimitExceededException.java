package dev.ratelimit.core;

import dev.ratelimit.core.internal.claim.RefusalReason;

/** A request was refused. It has no stack trace, because refusals come in floods and are not errors. */
public final class RateLimitExceededException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private final transient Decision decision;

    /** Creates the exception for a refused decision. */
    public RateLimitExceededException(Decision decision) {
        super("Rate limit exceeded: " + decision.policy().name() + ". " + advice(decision), null, false, false);
        this.decision = decision;
    }

    /** In whole seconds, rounded up, like the header {@code Retry-After}. */
    private static String advice(Decision decision) {
        return decision.retryAfter()
                .map(wait -> Math.max(1, wait.plusNanos(999_999_999).toSeconds()))
                .map(seconds -> "Try again in " + seconds + (seconds == 1 ? " second." : " seconds."))
                .orElseGet(() -> RefusalReason.of(decision).sentence() + " Waiting will not help.");
    }

    /** The policy that refused. If several did, this is the one with the longest wait. */
    public Policy policy() {
        return decision.policy();
    }

    /** That policy's decision. */
    public Decision decision() {
        return decision;
    }
}
