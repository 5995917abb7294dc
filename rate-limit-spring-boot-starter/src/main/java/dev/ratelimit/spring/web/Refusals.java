package dev.ratelimit.spring.web;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.rule.Rules;
import dev.ratelimit.spring.rule.Verdict;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;

/** Answers a refusal with 429, and an unavailable limiter with 503. */
public final class Refusals {

    /** Redis is probed several times a second, so it may well be back by then. */
    private static final Duration RETRY_WHEN_UNAVAILABLE = Duration.ofSeconds(5);

    private final Rules rules;
    private final RateLimitResponder responder;
    private final Cors cors;

    public Refusals(Rules rules, RateLimitResponder responder, Cors cors) {
        this.rules = rules;
        this.responder = responder;
        this.cors = cors;
    }

    /** The limiter's own exception, which a future or a servlet may have wrapped. */
    static @Nullable RuntimeException causeOf(Throwable thrown) {
        if (thrown instanceof RateLimitExceededException || thrown instanceof RateLimiterUnavailableException) {
            return (RuntimeException) thrown;
        }
        // Not any wrapper: an application that turns a refusal into an exception of its own means to answer that.
        boolean isCarrier = thrown instanceof ServletException
                || thrown instanceof CompletionException
                || thrown instanceof ExecutionException
                || thrown instanceof UndeclaredThrowableException;
        Throwable cause = thrown.getCause();
        return isCarrier && cause != null ? causeOf(cause) : null;
    }

    void answer(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal) throws IOException {
        cors.apply(request, response);
        writeHeaders(request, response, refusal);
        writeBody(request, response, refusal);
    }

    void writeHeaders(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal) {
        response.resetBuffer();
        response.setHeader("Cache-Control", "no-store");
        if (refusal instanceof RateLimitExceededException exceeded) {

            Exchange exchange = Exchange.of(request);
            exchange.answerWith(rules.verdictOf(exceeded.decision()));
            List<Verdict> verdicts = exchange.verdicts();
            response.setStatus(HttpStatus.TOO_MANY_REQUESTS.value());
            exchange.longestWait().ifPresent(wait -> Headers.retryAfter(wait, response));
            Headers.describe(verdicts, response);
        } else {
            response.setStatus(HttpStatus.SERVICE_UNAVAILABLE.value());
            Headers.retryAfter(RETRY_WHEN_UNAVAILABLE, response);
            Headers.exposeIfAllowed(response);
        }
    }

    void writeBody(HttpServletRequest request, HttpServletResponse response, RuntimeException refusal)
            throws IOException {
        if (refusal instanceof RateLimitExceededException exceeded) {
            responder.respond(request, response, exceeded);
        } else {
            ProblemResponder.unavailable(response);
        }
    }
}
