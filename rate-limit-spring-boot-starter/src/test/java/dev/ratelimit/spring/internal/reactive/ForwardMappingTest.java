package dev.ratelimit.spring.internal.reactive;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.support.App;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

class ForwardMappingTest {

    @RestController
    record Handlers(ObjectProvider<DispatcherHandler> dispatcher) {

        /** Does what Gateway does for a route to {@code forward:/target}. */
        @GetMapping("/alias")
        Mono<Void> alias(ServerWebExchange exchange) {
            return dispatcher
                    .getObject()
                    .handle(exchange.mutate()
                            .request(request -> request.path("/target"))
                            .build());
        }

        @GetMapping("/target")
        String target() {
            return "ok";
        }
    }

    /** The starter has this bean only if Gateway is present. */
    static class Forwards {
        @Bean
        ForwardMapping forwards(
                ObjectProvider<DispatcherHandler> dispatcher, ObjectProvider<RateLimitWebFilter> filters) {
            return ForwardMapping.of(dispatcher, filters);
        }
    }

    @Test
    void aForwardIsCheckedAgainstThePoliciesOfItsTargetAndNoneIsChargedTwice() {
        try (App app = App.with(Handlers.class, Forwards.class)
                .server("netty")
                .policy("all", "paths=/**", "limit=9", "period=1h")
                .policy("target", "paths=/target", "limit=2", "period=1h")
                .start()) {
            App.Response forwarded = app.get("/alias");

            assertThat(forwarded.body()).isEqualTo("ok");
            assertThat(forwarded.header("RateLimit")).contains("\"all\";r=8", "\"target\";r=1");
            assertThat(app.statuses(2, "/target")).containsExactly(200, 429);
            assertThat(app.statuses(1, "/alias")).containsExactly(429);
        }
    }
}
