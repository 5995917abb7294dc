package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.reactive.ReactiveCorsSupport;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.cors.reactive.CorsWebFilter;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The {@code CorsWebFilter} of the Spring Security chain that a request would have met. */
public record ReactiveSecurityCorsSource(Supplier<List<SecurityWebFilterChain>> chains)
        implements ReactiveCorsSupport.Source {

    @Override
    public Mono<CorsWebFilter> corsFilter(ServerWebExchange exchange) {
        return Flux.fromIterable(chains.get())
                .filterWhen(chain -> chain.matches(exchange))
                .next()
                .flatMapMany(SecurityWebFilterChain::getWebFilters)
                .ofType(CorsWebFilter.class)
                .next();
    }
}
