package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.ReactiveRateLimitResponder;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.response.ProblemBodies;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import java.util.List;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The default responder, which writes a problem document, or a page for a browser. */
public record ReactiveProblemResponder(Refreshable<RateLimitHeaders> headers, ReactiveBodyWriter bodies)
        implements ReactiveRateLimitResponder {

    @Override
    public Mono<Void> respond(ServerWebExchange exchange, RateLimitExceededException refusal) {
        ExchangeView view = ExchangeView.of(exchange);
        List<Decision> shown = view == null
                ? List.of(refusal.decision())
                : view.state().decisions().shown();
        return bodies.write(
                exchange,
                HttpStatus.TOO_MANY_REQUESTS,
                RefusalReason.of(refusal.decision()),
                ProblemBodies.tooManyRequests(
                        refusal.decision(),
                        headers.at(view == null ? null : view.pin()).violatedPolicies(shown)));
    }
}
