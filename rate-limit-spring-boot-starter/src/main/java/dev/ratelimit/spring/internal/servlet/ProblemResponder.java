package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.internal.http.ProblemBodies;
import dev.ratelimit.spring.internal.http.RateLimitHeaders;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.rule.Refreshable;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** The default responder, which writes a problem document. */
public record ProblemResponder(Refreshable<RateLimitHeaders> headers) implements RateLimitResponder {

    @Override
    public void respond(HttpServletRequest request, HttpServletResponse response, RateLimitExceededException refusal)
            throws IOException {
        RequestState state = RequestStates.of(request);
        List<String> violated =
                headers.at(state.pin()).violatedPolicies(state.decisions().shown());
        write(response, ProblemBodies.tooManyRequests(refusal.decision(), violated));
    }

    static void write(HttpServletResponse response, String json) throws IOException {
        response.setContentType(ProblemBodies.CONTENT_TYPE);
        try {
            response.getOutputStream().write(json.getBytes(StandardCharsets.US_ASCII));
        } catch (IllegalStateException handlerHasTheWriter) {
            response.getWriter().write(json);
        }
    }
}
