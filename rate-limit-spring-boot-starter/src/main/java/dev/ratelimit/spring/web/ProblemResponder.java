package dev.ratelimit.spring.web;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.rule.HeaderFamily;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.stream.Collectors;

/** Writes a problem document (RFC 9457). It holds nothing that a client wrote, so it needs no JSON library. */
public final class ProblemResponder implements RateLimitResponder {

    @Override
    public void respond(HttpServletRequest request, HttpServletResponse response, RateLimitExceededException refusal)
            throws IOException {
        String detail = refusal.decision().retryAfter().isPresent()
                ? "The rate limit is used up. Try again after the time in Retry-After."
                : "The cost of this request can never fit within the rate limit.";
        String violated = Headers.listed(Exchange.of(request).verdicts()).stream()
                .filter(verdict ->
                        verdict.decision().violated() && !verdict.headers().contains(HeaderFamily.NONE))
                .map(verdict -> '"' + verdict.label() + '"')
                .collect(Collectors.joining(","));
        write(
                response,
                "{\"type\":\"https://iana.org/assignments/http-problem-types#quota-exceeded\","
                        + "\"title\":\"Too Many Requests\",\"status\":429,\"detail\":\"" + detail + "\""
                        + (violated.isEmpty() ? "" : ",\"violated-policies\":[" + violated + "]") + "}");
    }

    static void unavailable(HttpServletResponse response) throws IOException {
        write(
                response,
                "{\"type\":\"about:blank\",\"title\":\"Service Unavailable\",\"status\":503,"
                        + "\"detail\":\"The rate limit cannot be checked just now.\"}");
    }

    private static void write(HttpServletResponse response, String json) throws IOException {
        response.setContentType("application/problem+json");
        try {
            response.getOutputStream().write(json.getBytes(StandardCharsets.US_ASCII));
        } catch (IllegalStateException handlerHasTheWriter) {
            response.getWriter().write(json);
        }
    }
}
