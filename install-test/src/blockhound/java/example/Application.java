package example;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.QuotaResolver;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.ReactiveRateLimitResponder;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.stereotype.Service;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import reactor.blockhound.BlockHound;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A WebFlux application that prints the stack of every call that blocks an event loop. */
@SpringBootApplication
public class Application {

    public static void main(String[] args) {
        BlockHound.install(builder ->
                builder.blockingMethodCallback(method -> new Error("Blocked in " + method).printStackTrace()));
        SpringApplication.run(Application.class, args);
    }

    /** It blocks, as a database would. */
    @Bean
    QuotaResolver contracts() {
        return (policy, key) -> {
            LockSupport.parkNanos(1_000_000);
            return null;
        };
    }

    @Bean
    SecurityWebFilterChain security(ServerHttpSecurity http) {
        return http.httpBasic(Customizer.withDefaults()).build();
    }

    @Bean
    ReactiveRateLimitResponder responder() {
        return (exchange, refusal) -> {
            ServerHttpResponse response = exchange.getResponse();
            response.getHeaders().setContentType(MediaType.TEXT_PLAIN);
            byte[] body = "slow down".getBytes(StandardCharsets.UTF_8);
            return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
        };
    }

    @Service
    static class Search {

        @RateLimited(limit = 5, period = "1m", key = "client")
        public Flux<String> find(String query) {
            return Flux.just("first " + query, "second " + query);
        }
    }

    @RestController
    static class Handlers {

        private final Search search;

        Handlers(Search search) {
            this.search = search;
        }

        @GetMapping({"/search", "/filtered"})
        Flux<String> search() {
            return search.find("word");
        }

        @GetMapping("/held")
        @RateLimited(limit = 200, period = "1s", algorithm = Algorithm.LEAKY_BUCKET, key = "#name")
        String held(@RequestParam String name) {
            return "Hello";
        }

        @GetMapping("/refunded")
        @RateLimited(limit = 1000, period = "1d", refundWhen = "status == 200")
        Mono<String> refunded() {
            return Mono.just("Hello");
        }

        @GetMapping("/capped")
        @RateLimited(limit = 5, algorithm = Algorithm.CONCURRENCY)
        Mono<String> capped() {
            return Mono.just("Hello");
        }

        /** Shows that BlockHound is at work. */
        @GetMapping("/sleep")
        void sleep() throws InterruptedException {
            Thread.sleep(1);
        }
    }
}
