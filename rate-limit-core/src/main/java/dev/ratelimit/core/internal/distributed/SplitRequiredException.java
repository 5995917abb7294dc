package dev.ratelimit.core.internal.distributed;

/** The backend did not run a command, because it cannot take those keys in one call. It is not a sign of an outage. */
public final class SplitRequiredException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    public SplitRequiredException() {
        super("Redis cannot take these keys in one call", null, false, false);
    }
}
