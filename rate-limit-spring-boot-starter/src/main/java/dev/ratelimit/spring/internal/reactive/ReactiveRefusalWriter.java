package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.ReactiveRateLimitResponder;
import dev.ratelimit.spring.internal.http.RefusalObservations;
import dev.ratelimit.spring.internal.refusal.WrappedRefusals;
import dev.ratelimit.spring.internal.response.ProblemBodies;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Answers a refusal with 429, and an unavailable limiter or a refused outbound call with 503. */
public record ReactiveRefusalWriter(
        ReactiveRateLimitResponder responder,
        ReactiveBodyWriter bodies,
        ReactiveCorsSupport cors,
        RefusalObservations observations) {

    /** Returns the limiter's own exception, or null for any other or if it is too late to answer. */
    static @Nullable RuntimeException refusalIn(Throwable thrown, ServerWebExchange exchange) {
        return exchange.getResponse().isCommitted() ? null : WrappedRefusals.find(thrown);
    }

    Mono<Void> write(ServerWebExchange exchange, ExchangeView view, RuntimeException refusal) {
        return cors.addHeaders(exchange).then(Mono.defer(() -> {
            writeHeaders(exchange, view, refusal);
            return writeBody(exchange, refusal);
        }));
    }

    void writeHeaders(ServerWebExchange exchange, ExchangeView view, RuntimeException refusal) {
        view.refuse(refusal);
        ServerRequestObservationContext.findCurrent(exchange.getAttributes()).ifPresent(observation -> {
            observations.addPolicy(observation, refusal);
            if (observation.getPathPattern() == null) {
                observation.setPathPattern(observations.patternOf(view, refusal));
            }
        });
    }

    Mono<Void> writeBody(ServerWebExchange exchange, RuntimeException refusal) {
        return refusal instanceof RateLimitExceededException exceeded
                        && !HttpStatus.SERVICE_UNAVAILABLE.equals(
                                exchange.getResponse().getStatusCode())
                ? responder.respond(exchange, exceeded)
                : bodies.write(exchange, HttpStatus.SERVICE_UNAVAILABLE, null, ProblemBodies.unavailable(refusal));
    }
}
