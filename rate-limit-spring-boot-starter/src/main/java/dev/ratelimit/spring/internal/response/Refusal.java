package dev.ratelimit.spring.internal.response;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.internal.refusal.OverloadedException;
import dev.ratelimit.spring.internal.support.Lists;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The response to one of the limiter's exceptions: 429 for a refusal, and 503 for a shed request, an unavailable limiter
 * or a refused outbound call.
 *
 * @param status 429 or 503. It is a number, since other protocols need no web library.
 * @param reason null for a 503
 * @param retryAfter empty if the cost can never fit
 * @param headers the headers to set
 * @param staleHeaders the headers to remove first
 */
public record Refusal(
        int status,
        @Nullable RefusalReason reason,
        Optional<Duration> retryAfter,
        Map<String, String> headers,
        List<String> staleHeaders) {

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

    /** An earlier stage may have written a reset time, which must not stay if the refusal has none. */
    private static final List<String> CONTENT_HEADERS_AND_RESET =
            Lists.concat(CONTENT_HEADERS, List.of(RateLimitHeaders.RESET));

    /** Makes the refusal part of what the request's response shows, and sees to it that the request is not billed. */
    public static Refusal of(RuntimeException exception, RequestDecisions decisions, RateLimitHeaders limits) {
        decisions.waive();
        Map<String, String> headers = new LinkedHashMap<>();
        headers.put("Cache-Control", "no-store");
        int status;
        RefusalReason reason = null;
        Optional<Duration> retryAfter;
        if (exception instanceof RateLimitExceededException exceeded && !limits.isOutbound(exceeded.decision())) {
            decisions.showRefusal(exceeded.decision());
            headers.putAll(limits.ofRefusal(decisions));
            status = 429;
            reason = RefusalReason.of(exceeded.decision());
            retryAfter = decisions.retryAfter();
        } else {
            retryAfter = Optional.of(waitAfter503(exception));
            headers.put(RateLimitHeaders.RETRY_AFTER, RateLimitHeaders.retryAfter(retryAfter.get()));
            status = 503;
        }
        return new Refusal(
                status,
                reason,
                retryAfter,
                headers,
                headers.containsKey(RateLimitHeaders.RESET) ? CONTENT_HEADERS : CONTENT_HEADERS_AND_RESET);
    }

    private static Duration waitAfter503(RuntimeException exception) {
        if (exception instanceof RateLimitExceededException outbound) {
            return outbound.decision().retryAfter().orElse(RETRY_WHEN_UNAVAILABLE);
        }
        return exception instanceof OverloadedException shed ? shed.retryAfter() : RETRY_WHEN_UNAVAILABLE;
    }
}
