package dev.ratelimit.benchmarks;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletResponse;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** One endpoint on either stack, whose cost each request names. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
class OverloadApplication {

    @Bean
    Work work(@Value("${cpu}") boolean onCpu, @Value("${workers}") int workers) {
        return new Work(onCpu, workers);
    }

    private static ResponseEntity<String> answer(long nanos) {
        return ResponseEntity.status(nanos == 0 ? 500 : 200).body("done");
    }

    @RestController
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class Blocking {
        private final Work work;

        Blocking(Work work) {
            this.work = work;
        }

        @GetMapping("/work")
        ResponseEntity<String> work(@RequestParam long nanos) throws InterruptedException {
            long wait = work.perform(nanos);
            if (wait > 0) {
                TimeUnit.NANOSECONDS.sleep(wait);
            }
            return answer(nanos);
        }

        @Bean
        static Filter peer(@Value("${shedder}") Shedder shedder) {
            Gate gate = Gate.of(shedder);
            return (request, response, chain) -> {
                Optional<Runnable> end = gate.enter();
                if (end.isEmpty()) {
                    ((HttpServletResponse) response).setStatus(503);
                    return;
                }
                try {
                    chain.doFilter(request, response);
                } finally {
                    end.get().run();
                }
            };
        }
    }

    @RestController
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class Reactive {
        private final Work work;

        Reactive(Work work) {
            this.work = work;
        }

        @GetMapping("/work")
        Mono<ResponseEntity<String>> work(@RequestParam long nanos) {
            long wait = work.perform(nanos);
            Mono<ResponseEntity<String>> answer = Mono.just(answer(nanos));
            return wait > 0 ? answer.delayElement(Duration.ofNanos(wait)) : answer;
        }

        @Bean
        static WebFilter peer(@Value("${shedder}") Shedder shedder) {
            Gate gate = Gate.of(shedder);
            return (exchange, chain) -> gate.enter()
                    .map(end -> chain.filter(exchange).doFinally(signal -> end.run()))
                    .orElseGet(() -> Mono.fromRunnable(
                            () -> exchange.getResponse().setStatusCode(HttpStatus.SERVICE_UNAVAILABLE)));
        }
    }
}
