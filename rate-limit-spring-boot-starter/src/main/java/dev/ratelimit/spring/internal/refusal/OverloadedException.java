package dev.ratelimit.spring.internal.refusal;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** A load shedder has turned a request away. It holds no state, not even a stack trace, so one instance serves all requests. */
public final class OverloadedException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    @SuppressWarnings("StaticAssignmentOfThrowable")
    public static final OverloadedException INSTANCE = new OverloadedException();

    private OverloadedException() {
        super("The service is overloaded", null, false, false);
    }

    /** It varies, so that the clients that were shed together do not come back together. */
    public Duration retryAfter() {
        return Duration.ofMillis(ThreadLocalRandom.current().nextInt(1_001, 5_001));
    }
}
