package dev.ratelimit.spring.internal.method;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.concurrent.DelegatingSecurityContextRunnable;
import org.springframework.security.core.context.SecurityContextImpl;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A limit by client or address follows its caller to other threads, or fails. It never puts everyone in one budget. */
class CallerTest {

    static class Jobs {

        private final BlockingQueue<String> threads = new LinkedBlockingQueue<>();

        @Async
        @RateLimited(limit = 2, period = "1m", key = "ip")
        public void start() {
            threads.add(Thread.currentThread().getName());
        }

        @Async
        @RateLimited(limit = 2, period = "1m", key = "client")
        public CompletableFuture<String> compute() {
            return CompletableFuture.completedFuture("done");
        }

        @Async
        @RateLimited(name = "failing", limit = 9, period = "1m", key = "ip", refundWhen = "exception != null")
        public void fail(CountDownLatch responded) throws InterruptedException {
            responded.await();
            throw new IllegalStateException("expected by the test");
        }

        @Async
        @RateLimited(name = "paced", limit = 1, period = "1h", maxWait = "2h", key = "global")
        public void paced() {}

        @RateLimited(limit = 2, period = "1m", key = "client")
        public void byClient() {}

        @RateLimited(limit = 2, period = "1m", key = "header('X-Tenant')")
        public void byHeader() {}

        @RateLimited(limit = 2, period = "1m", key = "#tenant")
        public void byArgument(String tenant) {}

        @RateLimited(limit = 2, period = "1m", key = "'from ' + ip")
        public void byAddressInText() {}

        @RateLimited("trial")
        public void shadowed() {}

        String nextThread() throws InterruptedException {
            return threads.take();
        }
    }

    static class Background {

        @Autowired
        Jobs jobs;

        @Async
        public CompletableFuture<String> work() {
            jobs.byClient();
            return CompletableFuture.completedFuture("done");
        }
    }

    @EnableAsync
    @RestController
    static class Handlers {

        final CountDownLatch responded = new CountDownLatch(1);

        @Autowired
        Background background;

        @Autowired
        Jobs jobs;

        @GetMapping("/start")
        void start() {
            jobs.start();
        }

        @GetMapping("/compute")
        CompletableFuture<String> compute() {
            return jobs.compute();
        }

        @GetMapping("/nested")
        CompletableFuture<String> nested() {
            return background.work();
        }

        @GetMapping("/fail")
        void fail() throws InterruptedException {
            jobs.fail(responded);
        }
    }

    @AutoClose
    private static final App APP = App.with(Jobs.class, Background.class, Handlers.class)
            .properties(
                    "rate-limit.trusted-proxies=private",
                    "logging.level.org.springframework.aop=off",
                    "spring.lifecycle.timeout-per-shutdown-phase=1ms")
            .policy("trial", "key=client", "shadow=true", "limit=1", "period=1m")
            .start();

    private final Jobs jobs = APP.bean(Jobs.class);

    @ParameterizedTest
    @ValueSource(strings = {"/start", "/compute", "/nested"})
    void anAsyncMethodCountsEachCallerAndItsRefusalReachesTheCaller(String path) throws InterruptedException {
        assertThat(Stream.of(1, 2, 3, 1, 1))
                .map(host ->
                        APP.get(path, "X-Forwarded-For", "203.0.113." + host).status())
                .containsExactly(200, 200, 200, 200, 429);
        if (path.equals("/start")) {
            assertThat(jobs.nextThread()).startsWith("task-");
        }
    }

    @Test
    void anAsyncMethodThatOutlivesTheResponseIsRefundedByItsOwnException() {
        RateLimiter limiter = APP.limiter("failing");
        APP.get("/fail");
        assertThat(limiter.peek(Keys.ip("127.0.0.1")).remaining()).isEqualTo(8);

        APP.bean(Handlers.class).responded.countDown();

        await().until(() -> limiter.peek(Keys.ip("127.0.0.1")).remaining() == 9);
    }

    @Test
    @Timeout(30)
    void anAsyncMethodThatOnlyPacesWaitsOnTheExecutorsThread() {
        jobs.paced();
        jobs.paced();

        await().until(() -> APP.limiter("paced").peek(Keys.GLOBAL).resetAfter().toHours() == 2);
    }

    @Test
    void withoutACallerTheCallFailsAndNamesTheFix() {
        assertThatThrownBy(jobs::byClient)
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContainingAll("Jobs.byClient()", "key = \"global\"");
        assertThatThrownBy(jobs::start).hasMessageContaining("Jobs.start()");
        assertThatThrownBy(jobs::byHeader).hasMessageContaining("Jobs.byHeader()");
        assertThatThrownBy(jobs::byAddressInText).hasMessageContaining("Jobs.byAddressInText()");
        assertThatNoException().isThrownBy(() -> jobs.byArgument(null));
        assertThatNoException().isThrownBy(jobs::shadowed);
    }

    @Test
    void aSecurityContextIsEnoughForClient() {
        Function<String, Runnable> as = user -> new DelegatingSecurityContextRunnable(
                jobs::byClient, new SecurityContextImpl(new TestingAuthenticationToken(user, "", "ROLE_USER")));

        Stream.of("ann", "ann", "bob").map(as).forEach(Runnable::run);

        assertThatThrownBy(as.apply("ann")::run).isInstanceOf(RateLimitExceededException.class);
    }
}
