package dev.ratelimit.spring;

import dev.ratelimit.core.RateLimitExceededException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Writes the body of a 429 in a WebFlux application. A bean of this type replaces the default. */
@FunctionalInterface
public interface ReactiveRateLimitResponder {

    /** Writes the content type and the body. The status and the rate limit headers are set already. */
    Mono<Void> respond(ServerWebExchange exchange, RateLimitExceededException refusal);
}
