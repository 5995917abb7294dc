package dev.ratelimit.spring.internal.refusal;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiterUnavailableException;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import reactor.core.Exceptions;

/**
 * Finds the limiter's exception in what a future, a proxy or Reactor has made of it. An application that wraps it in an
 * exception of its own wants to answer it itself.
 */
public final class WrappedRefusals {

    private static final boolean HAS_REACTOR = ClassUtils.isPresent("reactor.core.Exceptions", null);

    /** Reactor's {@code block()} adds an exception with this message to the failures that it throws. */
    private static final String BLOCK_MARKER = "#block terminated with an error";

    private WrappedRefusals() {}

    /** Returns null for any other failure. */
    public static @Nullable RuntimeException find(@Nullable Throwable thrown) {
        if (thrown instanceof RateLimitExceededException
                || thrown instanceof RateLimiterUnavailableException
                || thrown instanceof OverloadedException) {
            return (RuntimeException) thrown;
        }
        if (thrown == null) {
            return null;
        }
        if (thrown instanceof CompletionException
                || thrown instanceof ExecutionException
                || thrown instanceof UndeclaredThrowableException
                || (HAS_REACTOR && Exceptions.isRetryExhausted(thrown))) {
            return find(thrown.getCause());
        }
        return HAS_REACTOR && Exceptions.isMultiple(thrown) ? longestOf(thrown) : null;
    }

    /** Returns null unless all the failures are the limiter's, so that a 429 never hides a fault. */
    private static @Nullable RuntimeException longestOf(Throwable multiple) {
        RuntimeException longest = null;
        for (Throwable failure : Exceptions.unwrapMultipleExcludingTracebacks(multiple)) {
            if (BLOCK_MARKER.equals(failure.getMessage())) {
                continue;
            }
            RuntimeException refusal = find(failure);
            if (refusal == null) {
                return null;
            }
            if (longest == null || waitOf(refusal).compareTo(waitOf(longest)) > 0) {
                longest = refusal;
            }
        }
        return longest;
    }

    private static Duration waitOf(RuntimeException refusal) {
        return refusal instanceof RateLimitExceededException exceeded
                ? exceeded.decision().retryAfter().orElse(ChronoUnit.FOREVER.getDuration())
                : Duration.ZERO;
    }
}
