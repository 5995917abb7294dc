package dev.ratelimit.spring.internal.servlet;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Keys;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.server.ResponseStatusException;

class RefundTest {

    @RestController
    static class Handlers {

        private final BlockingQueue<DeferredResult<ResponseEntity<Void>>> pending = new LinkedBlockingQueue<>();
        private final CompletableFuture<Void> streamEnded = new CompletableFuture<>();

        void answerNext(int status) throws InterruptedException {
            pending.take().setResult(ResponseEntity.status(status).build());
        }

        void awaitEndOfStream() {
            streamEnded.join();
        }

        @GetMapping("/later")
        DeferredResult<ResponseEntity<Void>> later() {
            DeferredResult<ResponseEntity<Void>> result = new DeferredResult<>();
            pending.add(result);
            return result;
        }

        @GetMapping("/annotated")
        @RateLimited(
                name = "annotated",
                limit = 3,
                period = "1d",
                refundWhen = "status == 503 and exception != null and #fail")
        CompletableFuture<String> annotated(@RequestParam boolean fail) {
            return fail
                    ? CompletableFuture.failedFuture(new ResponseStatusException(HttpStatus.SERVICE_UNAVAILABLE))
                    : CompletableFuture.completedFuture("ok");
        }

        @GetMapping("/broken")
        String broken() {
            throw new IllegalStateException("expected by the test");
        }

        @GetMapping("/download")
        void download(OutputStream out) throws IOException {
            try {
                for (int i = 0; i < 10_000; i++) {
                    out.write(new byte[65_536]);
                }
            } finally {
                streamEnded.complete(null);
            }
        }
    }

    private static App.Builder refunding(String when) {
        return App.with(Handlers.class, Anything.class)
                .policy(
                        "p",
                        "paths=/**",
                        "key=global",
                        "algorithm=sliding-window-log",
                        "limit=3",
                        "period=1d",
                        "refund-when=" + when);
    }

    private static void awaitRemaining(App app, String policy, String key, long remaining) {
        await().during(ofMillis(100))
                .pollInterval(ofMillis(20))
                .until(() -> app.limiter(policy).peek(key).remaining() == remaining);
    }

    @ParameterizedTest
    @CsvSource({"local, tomcat", "redis, jetty"})
    void onlyFailuresCountAndParallelAttemptsCannotSlipThrough(String store, String server)
            throws InterruptedException {
        try (App app = refunding("status < 400").store(store).server(server).start()) {
            app.get("/");
            awaitRemaining(app, "p", Keys.GLOBAL, 3);
            List<CompletableFuture<App.Response>> attempts = Stream.generate(
                            () -> App.sendAsync(app.port(), "GET", "/later", ""))
                    .limit(10)
                    .toList();
            await().until(() ->
                    attempts.stream().filter(CompletableFuture::isDone).count() == 7);
            for (int status : new int[] {401, 200, 401}) {
                app.bean(Handlers.class).answerNext(status);
            }
            assertThat(attempts)
                    .map(attempt -> attempt.join().status())
                    .filteredOn(status -> status == 429)
                    .hasSize(7);
            awaitRemaining(app, "p", Keys.GLOBAL, 1);
            assertThat(app.statuses(2, "/?status=401")).containsExactly(401, 429);
        }
    }

    @Test
    void anExceptionIsSeenWithTheStatusThatItBecomes() {
        try (App app = refunding("status == 500 and exception instanceof T(IllegalStateException)")
                .properties("logging.level.org.apache=off")
                .start()) {
            assertThat(app.get("/broken").status()).isEqualTo(500);
            awaitRemaining(app, "p", Keys.GLOBAL, 3);
            assertThat(app.get("/annotated?fail=true").status()).isEqualTo(503);
            assertThat(app.get("/annotated?fail=false").status()).isEqualTo(200);
            awaitRemaining(app, "annotated", Keys.ip("127.0.0.1"), 2);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tomcat", "jetty"})
    void aDisconnectNeverRefunds(String server) throws IOException {
        try (App app = refunding("true").server(server).start()) {
            try (Socket client = new Socket(InetAddress.getLoopbackAddress(), app.port())) {
                client.getOutputStream()
                        .write("GET /download HTTP/1.1\r\nHost: test\r\n\r\n".getBytes(StandardCharsets.US_ASCII));
                assertThat(client.getInputStream().read()).isEqualTo('H');
            }
            app.bean(Handlers.class).awaitEndOfStream();
            awaitRemaining(app, "p", Keys.GLOBAL, 2);
        }
    }
}
