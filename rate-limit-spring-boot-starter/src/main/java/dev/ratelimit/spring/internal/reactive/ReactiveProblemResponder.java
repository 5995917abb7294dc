package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.ReactiveRateLimitResponder;
import dev.ratelimit.spring.internal.http.ProblemBodies;
import dev.ratelimit.spring.internal.http.RateLimitHeaders;
import dev.ratelimit.spring.internal.rule.Refreshable;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The default responder, which writes a problem document. */
public record ReactiveProblemResponder(Refreshable<RateLimitHeaders> headers) implements ReactiveRateLimitResponder {

    @Override
    public Mono<Void> respond(ServerWebExchange exchange, RateLimitExceededException refusal) {
        ExchangeView view = ExchangeView.of(exchange);
        List<Decision> shown = view == null
                ? List.of(refusal.decision())
                : view.state().decisions().shown();
        return write(
                exchange.getResponse(),
                ProblemBodies.tooManyRequests(
                        refusal.decision(),
                        headers.at(view == null ? null : view.pin()).violatedPolicies(shown)));
    }

    static Mono<Void> write(ServerHttpResponse response, String json) {
        response.getHeaders().set("Content-Type", ProblemBodies.CONTENT_TYPE);
        return response.writeWith(
                Mono.fromSupplier(() -> response.bufferFactory().wrap(json.getBytes(StandardCharsets.US_ASCII))));
    }
}
