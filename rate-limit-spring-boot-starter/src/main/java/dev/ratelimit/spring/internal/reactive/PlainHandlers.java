package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.method.MethodRules;
import dev.ratelimit.spring.internal.method.PlainCall;
import dev.ratelimit.spring.internal.method.ReactiveMethodLimiter;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.reactive.HandlerAdapter;
import org.springframework.web.reactive.HandlerResult;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Decides for a limited handler that returns a plain value, before WebFlux calls it. The method's proxy could not, since
 * it would have to block the event loop and does not know the exchange.
 *
 * <p>WebFlux has no hook between resolving a handler's arguments and calling it. So if the rules read arguments, WebFlux
 * first calls a stand-in that only records them.
 */
public record PlainHandlers(MethodRules methods, ReactiveMethodLimiter limiter) {

    Mono<HandlerResult> handle(ServerWebExchange exchange, HandlerMethod handler, HandlerAdapter adapter) {
        PlainCall call = PlainCall.of(handler.getBean(), handler.getMethod(), methods, limiter);
        if (call == null) {
            return adapter.handle(exchange, handler);
        }
        if (!call.needsArguments()) {
            return call.admit().flatMap(admitted -> adapter.handle(exchange, on(admitted, handler)));
        }
        ReplayingRequest request = new ReplayingRequest(exchange.getRequest());
        ServerWebExchange replaying = exchange.mutate().request(request).build();
        Mono<HandlerResult> forReal = Mono.fromRunnable(request::stopRecording)
                .then(Mono.defer(call::admit))
                .flatMap(admitted -> adapter.handle(replaying, on(admitted, handler)));
        // If the arguments are invalid, the first result is the answer to that.
        return adapter.handle(replaying, on(call.recorder(), handler))
                .filter(result -> !call.hasArguments())
                .switchIfEmpty(Mono.defer(() -> call.hasArguments() ? forReal : Mono.empty()));
    }

    private static HandlerMethod on(Object standIn, HandlerMethod handler) {
        return new HandlerMethod(standIn, handler.getMethod()).createWithValidateFlags();
    }
}
