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
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.util.LinkedCaseInsensitiveMap;

/** Answers a refusal with 429, and an unavailable limiter with 503. */
public final class RefusalWriter {

    /** Redis is probed several times a second, so it may well be back by then. */
    private static final Duration RETRY_WHEN_UNAVAILABLE = Duration.ofSeconds(5);

    /** These describe the content that the handler was about to send. */
    private static final List<String> CONTENT_HEADERS = List.of(
            "Content-Length",
            "Content-Type",
            "Content-Encoding",
            "Content-Language",
            "Content-Disposition",
            "Content-Range",
            "Content-Location",
            "Content-Digest",
            "ETag",
            "Last-Modified",
            "Expires");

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
        Map<String, String> values;
        HttpStatus status;
        if (refusal instanceof RateLimitExceededException exceeded) {
            RequestDecisions decisions = RequestState.of(request).decisions();
            decisions.showRefusal(exceeded.decision());
            values = headers.ofRefusal(decisions);
            status = HttpStatus.TOO_MANY_REQUESTS;
        } else {
            values = Map.of(RateLimitHeaders.RETRY_AFTER, RateLimitHeaders.retryAfter(RETRY_WHEN_UNAVAILABLE));
            status = HttpStatus.SERVICE_UNAVAILABLE;
        }
        List<String> stale = new ArrayList<>(CONTENT_HEADERS);
        if (!values.containsKey(RateLimitHeaders.RESET)) {
            stale.add(RateLimitHeaders.RESET); // an earlier stage may have written it
        }
        discard(response, stale);
        response.setStatus(status.value());
        response.setHeader("Cache-Control", "no-store");
        values.forEach(response::setHeader);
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

    /** Discards the body and some headers. Before Servlet 6.1, only a reset of the whole response removes a header. */
    private static void discard(HttpServletResponse response, List<String> names) {
        if (names.stream().noneMatch(response::containsHeader)) {
            response.resetBuffer();
            return;
        }
        Map<String, List<String>> kept = new LinkedCaseInsensitiveMap<>();
        response.getHeaderNames().forEach(name -> kept.put(name, List.copyOf(response.getHeaders(name))));
        names.forEach(kept::remove);
        response.reset();
        kept.forEach((name, values) -> {
            Collection<String> restoredByServer = List.copyOf(response.getHeaders(name));
            values.stream()
                    .filter(value -> !restoredByServer.contains(value))
                    .forEach(value -> response.addHeader(name, value));
        });
    }
}
