package dev.ratelimit.benchmarks;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.RedisRateLimiter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** A gateway with one route, to a trivial server in the same process. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
class GatewayApplication {
    @Bean(destroyMethod = "disposeNow")
    DisposableServer upstream() {
        return HttpServer.create()
                .host("127.0.0.1")
                .handle((request, response) ->
                        response.header("Content-Length", "2").sendString(Mono.just("ok")))
                .bindNow();
    }

    @Bean
    RouteLocator routes(
            RouteLocatorBuilder builder, DisposableServer upstream, @Value("${gateway-limit:0}") int limit) {
        KeyResolver client =
                exchange -> Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-Forwarded-For"));
        return builder.routes()
                .route(
                        "upstream",
                        route -> route.path("/filter")
                                .filters(filters -> limit == 0
                                        ? filters
                                        : filters.requestRateLimiter()
                                                .rateLimiter(
                                                        RedisRateLimiter.class,
                                                        bucket -> bucket.setReplenishRate(1)
                                                                .setBurstCapacity(limit))
                                                .configure(config -> config.setKeyResolver(client)))
                                .uri("http://127.0.0.1:" + upstream.port()))
                .build();
    }
}
