package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.response.ProblemBodies;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import org.springframework.http.HttpStatus;

/** The default responder, which writes a problem document, or a page for a browser. */
public record ProblemResponder(Refreshable<RateLimitHeaders> headers, BodyWriter bodies) implements RateLimitResponder {

    @Override
    public void respond(HttpServletRequest request, HttpServletResponse response, RateLimitExceededException refusal)
            throws IOException {
        RequestState state = RequestStates.of(request);
        List<String> violated =
                headers.at(state.pin()).violatedPolicies(state.decisions().shown());
        bodies.write(
                request,
                response,
                HttpStatus.TOO_MANY_REQUESTS,
                RefusalReason.of(refusal.decision()),
                ProblemBodies.tooManyRequests(refusal.decision(), violated));
    }
}
