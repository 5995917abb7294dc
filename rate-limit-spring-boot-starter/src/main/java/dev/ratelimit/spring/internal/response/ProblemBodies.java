package dev.ratelimit.spring.internal.response;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.internal.refusal.OverloadedException;
import java.util.List;

/** The default response bodies (RFC 9457). They contain nothing that a client wrote, so they need no JSON library. */
public final class ProblemBodies {

    public static final String CONTENT_TYPE = "application/problem+json";

    private ProblemBodies() {}

    public static String unavailable(RuntimeException cause) {
        String detail = cause instanceof RateLimitExceededException
                ? "A service that this request needs cannot be called just now."
                : cause instanceof OverloadedException
                        ? "The service is overloaded. Try again after the time in Retry-After."
                        : "The rate limit cannot be checked just now.";
        return "{\"type\":\"about:blank\",\"title\":\"Service Unavailable\",\"status\":503,\"detail\":\"" + detail
                + "\"}";
    }

    public static String tooManyRequests(Decision refusal, List<String> violatedPolicies) {
        String detail = RefusalReason.of(refusal).sentence()
                + (refusal.retryAfter().isPresent() ? " Try again after the time in Retry-After." : "");
        String violated = violatedPolicies.isEmpty()
                ? ""
                : ",\"violated-policies\":[\"" + String.join("\",\"", violatedPolicies) + "\"]";
        return "{\"type\":\"https://iana.org/assignments/http-problem-types#quota-exceeded\","
                + "\"title\":\"Too Many Requests\",\"status\":429,\"detail\":\"" + detail + "\"" + violated + "}";
    }
}
