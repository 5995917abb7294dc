package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.internal.http.ProblemBodies;
import dev.ratelimit.spring.internal.http.RateLimitHeaders;
import dev.ratelimit.spring.internal.http.RequestDecisions;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** Answers a refusal with 429, and an unavailable limiter with 503. */
public final class RefusalWriter {

    /** Redis is probed several times a second, so it may well be back by then. */
    private static final Duration RETRY_WHEN_UNAVAILABLE = Duration.ofSeconds(5);

    private final RateLimitHeaders headers;
    private final RateLimitResponder responder;
    private final CorsSupport cors;

    public RefusalWriter(RateLimitHeaders headers, RateLimitResponder responder, CorsSupport cors) {
        this.headers = headers;
        this.responder = responder;
        this.cors = cors;
    }

    /** Returns the limiter's own exception, which a future or a servlet may have wrapped, or null for any other. */
    static @Nullable RuntimeException refusalIn(Throwable thrown) {
        if (thrown instanceof RateLimitExceededException || thrown instanceof RateLimiterUnavailableException) {
            return (RuntimeException) thrown;
        }
        // An application that wraps a refusal in an exception of its own wants to answer it itself.
        boolean isStandardWrapper = thrown instanceof ServletException
                || thrown instanceof CompletionException
                || thrown instanceof ExecutionException
                || thrown instanceof UndeclaredThrowableException;
        Throwable cause = thrown.getCause();
        return isStandardWrapper && cause != null ? refusalIn(cause) : null;
    }

    void write(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal) throws IOException {
        cors.addHeaders(request, response);
        writeHeaders(request, response, refusal);
        writeBody(request, response, refusal);
    }

    void writeHeaders(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal) {
        response.resetBuffer();
        response.setHeader("Cache-Control", "no-store");
        if (refusal instanceof RateLimitExceededException exceeded) {
            RequestDecisions decisions = RequestState.of(request).decisions();
            decisions.showRefusal(exceeded.decision());
            response.setStatus(HttpStatus.TOO_MANY_REQUESTS.value());
            decisions.retryAfter().ifPresent(wait -> setRetryAfter(response, wait));
            headers.describe(decisions.shown(), response::setHeader);
        } else {
            response.setStatus(HttpStatus.SERVICE_UNAVAILABLE.value());
            setRetryAfter(response, RETRY_WHEN_UNAVAILABLE);
        }
        CorsSupport.exposeIfAllowed(response);
    }

    void writeBody(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal)
            throws IOException {
        if (refusal instanceof RateLimitExceededException exceeded) {
            responder.respond(request, response, exceeded);
        } else {
            ProblemResponder.write(response, ProblemBodies.UNAVAILABLE);
        }
    }

    private static void setRetryAfter(HttpServletResponse response, Duration wait) {
        response.setHeader(RateLimitHeaders.RETRY_AFTER, RateLimitHeaders.retryAfter(wait));
    }
}
