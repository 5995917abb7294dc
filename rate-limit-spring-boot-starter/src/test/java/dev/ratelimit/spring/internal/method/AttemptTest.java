package dev.ratelimit.spring.internal.method;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import io.github.resilience4j.retry.RetryConfig;
import io.github.resilience4j.retry.RetryRegistry;
import io.github.resilience4j.retry.annotation.Retry;
import io.github.resilience4j.spring6.fallback.FallbackDecorators;
import io.github.resilience4j.spring6.fallback.FallbackExecutor;
import io.github.resilience4j.spring6.retry.configure.RetryAspect;
import io.github.resilience4j.spring6.retry.configure.RetryConfigurationProperties;
import io.github.resilience4j.spring6.spelresolver.SpelResolver;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.resilience.annotation.EnableResilientMethods;
import org.springframework.resilience.annotation.Retryable;
import org.springframework.util.Assert;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Each attempt at a method is charged, and is refunded by what that attempt did. */
class AttemptTest {

    static class Upstream {

        private final AtomicInteger calls = new AtomicInteger();

        @Retry(name = "upstream")
        @RateLimited(limit = 2, period = "1m", key = "global")
        public void retried() {
            calls.incrementAndGet();
            throw new IllegalStateException();
        }

        @Retryable(delay = 1)
        @RateLimited(limit = 2, period = "1m", key = "global")
        public void retriedBySpring() {
            calls.incrementAndGet();
            throw new IllegalStateException();
        }

        @Retry(name = "upstream")
        @RateLimited(name = "flaky", limit = 9, period = "1m", key = "global", refundWhen = "exception == null")
        public void succeedsAtTheThirdAttempt() {
            Assert.state(calls.incrementAndGet() == 3, "not yet");
        }

        @RateLimited(limit = 2, period = "1m", key = "global", refundWhen = "exception == null and status == 200")
        public void fails() {
            throw new IllegalArgumentException();
        }

        @RateLimited(limit = 2, period = "1m", key = "global", refundWhen = "exception != null")
        public void succeeds() {}

        @RateLimited(limit = 2, period = "1m", key = "global", refundWhen = "exception == null and status == 502")
        public void wasted() {}

        int takeCalls() {
            return calls.getAndSet(0);
        }
    }

    @RestController
    record Handlers(Upstream upstream) {

        @GetMapping("/catches")
        void catches() {
            try {
                upstream.fails();
            } catch (IllegalArgumentException expected) {
                // The response is a success all the same.
            }
        }

        @GetMapping("/throws")
        void fails() {
            upstream.succeeds();
            throw new ResponseStatusException(HttpStatus.BAD_GATEWAY);
        }

        @GetMapping("/wastes")
        void wastes() {
            upstream.wasted();
            throw new ResponseStatusException(HttpStatus.BAD_GATEWAY);
        }
    }

    @EnableResilientMethods
    static class Retries {

        @Bean
        RetryAspect resilience4j() {
            SpelResolver literally = (method, arguments, text) -> text;
            return new RetryAspect(
                    new RetryConfigurationProperties(),
                    RetryRegistry.of(
                            RetryConfig.custom().waitDuration(ofMillis(1)).build()),
                    List.of(),
                    new FallbackExecutor(literally, new FallbackDecorators(List.of())),
                    literally,
                    null);
        }
    }

    @AutoClose
    private static final App APP =
            App.with(Upstream.class, Handlers.class, Retries.class).start();

    private final Upstream upstream = APP.bean(Upstream.class);

    @BeforeEach
    void forgetCalls() {
        upstream.takeCalls();
    }

    @Test
    void eachRetryIsCharged() {
        for (Runnable call : List.<Runnable>of(upstream::retried, upstream::retriedBySpring)) {
            assertThatThrownBy(call::run).isInstanceOf(RateLimitExceededException.class);
            assertThatThrownBy(call::run).isInstanceOf(RateLimitExceededException.class);
            assertThat(upstream.takeCalls()).isEqualTo(2);
        }
    }

    @Test
    void onlyTheAttemptThatSucceedsIsRefundedForSucceeding() {
        upstream.succeedsAtTheThirdAttempt();

        assertThat(APP.limiter("flaky").peek(Keys.GLOBAL).remaining()).isEqualTo(7);
    }

    @Test
    void theExceptionIsTheMethodsOwnAndTheStatusIsTheResponses() {
        assertThat(APP.statuses(3, "/catches")).containsExactly(200, 200, 429);
        assertThat(APP.statuses(3, "/throws")).containsExactly(502, 502, 429);
        assertThat(APP.statuses(3, "/wastes")).containsOnly(502);
    }
}
