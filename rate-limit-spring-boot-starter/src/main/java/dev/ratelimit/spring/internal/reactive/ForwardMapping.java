package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.support.LazyValue;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.core.Ordered;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import org.springframework.web.server.handler.FilteringWebHandler;
import reactor.core.publisher.Mono;

/**
 * Applies the policies of the path to which Spring Cloud Gateway forwards a request. A forward skips the filters, but asks
 * the handler mappings again.
 *
 * @param filtered the limiter's filters, followed by the dispatcher
 */
public record ForwardMapping(Supplier<WebHandler> filtered) implements HandlerMapping, Ordered {

    private static final String DISPATCHED_PATH = ForwardMapping.class.getName();

    public static ForwardMapping of(
            ObjectProvider<DispatcherHandler> dispatcher, ObjectProvider<RateLimitWebFilter> filters) {
        return new ForwardMapping(LazyValue.of(() -> new FilteringWebHandler(
                dispatcher.getObject(), List.copyOf(filters.orderedStream().toList()))));
    }

    @Override
    public Mono<Object> getHandler(ServerWebExchange exchange) {
        String path = exchange.getRequest().getPath().value();
        Object previous = exchange.getAttributes().put(DISPATCHED_PATH, path);
        return previous == null || previous.equals(path) ? Mono.empty() : Mono.just(filtered.get());
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }
}
