package dev.ratelimit.spring.internal.shedding;

import static dev.ratelimit.spring.support.Shedding.awaitIdle;
import static dev.ratelimit.spring.support.Shedding.entry;
import static dev.ratelimit.spring.support.Shedding.failed;
import static dev.ratelimit.spring.support.Shedding.finished;
import static dev.ratelimit.spring.support.Shedding.shedder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.App.Response;
import dev.ratelimit.spring.support.OnServlet;
import dev.ratelimit.spring.support.OnWebFlux;
import dev.ratelimit.spring.support.SharedApps;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.http.MediaType;
import org.springframework.http.ZeroCopyHttpOutputMessage;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** No place leaks, whatever way a request ends. There is only one, so a request that took two would be shed. */
@SuppressWarnings("FutureReturnValueIgnored") // many requests only occupy a place
class EndingsTest {

    private static final String ROOT = "/public/one/";

    private static final Path FILE = Path.of("src/test/resources/error-pages/static/error/503.html");

    @AutoClose
    private static final SharedApps APPS = new SharedApps(EndingsTest::application);

    private static App.Builder application() {
        return App.with(Work.class, Endings.class, ServletEndings.class, ReactiveEndings.class)
                .lean()
                .properties("logging.level.root=off")
                .properties(entry("one", "paths=/public/one/**", "max-concurrency=1", "max-wait=1m"))
                .policy("paced", "limit=1", "period=1s");
    }

    @RestController
    @RequestMapping(ROOT)
    record Endings(Work work) {

        @GetMapping("exception")
        String exception() {
            throw new IllegalStateException();
        }

        @GetMapping("error")
        @SuppressWarnings("DoNotCallSuggester")
        String error() {
            throw new AssertionError();
        }

        @GetMapping("failed-future")
        CompletableFuture<String> failedFuture() {
            return CompletableFuture.supplyAsync(this::exception);
        }

        @GetMapping("empty")
        Mono<Void> empty() {
            return Mono.empty();
        }

        @GetMapping(path = "silent-flux", produces = MediaType.TEXT_EVENT_STREAM_VALUE)
        Flux<String> silentFlux() {
            return Mono.fromFuture(work.work("stream")).flux();
        }

        @GetMapping(path = "text-flux", produces = MediaType.TEXT_PLAIN_VALUE)
        Flux<String> textFlux() {
            return Mono.fromFuture(work.work("stream")).flux().startWith("first");
        }
    }

    @OnServlet
    @RestController
    record ServletEndings(Work work) {

        @GetMapping(ROOT + "send-error")
        void sendError(HttpServletResponse response) throws IOException {
            response.sendError(418);
        }

        @GetMapping({ROOT + "forward", "/unguarded"})
        void forward(HttpServletRequest request, HttpServletResponse response) throws Exception {
            request.getRequestDispatcher(ROOT + "quick").forward(request, response);
        }

        @GetMapping(ROOT + "dispatch")
        void dispatch(HttpServletRequest request) {
            request.startAsync().dispatch(ROOT + "failed-future");
        }

        @GetMapping(ROOT + "complete")
        void complete(HttpServletRequest request, HttpServletResponse response) {
            AsyncContext async = request.startAsync();
            async.start(async::complete);
        }

        @GetMapping(ROOT + "time-out")
        DeferredResult<String> timeOut() {
            return new DeferredResult<>(1L);
        }

        @GetMapping(ROOT + "emitter")
        SseEmitter emitter() {
            SseEmitter emitter = new SseEmitter();
            work.work("stream").thenRun(emitter::complete);
            return emitter;
        }

        @GetMapping(ROOT + "later-emitter")
        CompletableFuture<SseEmitter> laterEmitter() {
            return CompletableFuture.supplyAsync(this::emitter);
        }

        @GetMapping(ROOT + "streaming-body")
        StreamingResponseBody streamingBody() {
            return out -> work.blocking("stream");
        }

        @GetMapping(ROOT + "flushed-bytes")
        void flushedBytes(HttpServletResponse response) throws IOException {
            response.getOutputStream().flush();
            work.blocking("stream");
        }

        @GetMapping(ROOT + "flushed-text")
        void flushedText(HttpServletResponse response) throws IOException {
            response.getWriter().flush();
            work.blocking("stream");
        }

        @Bean
        RouterFunction<ServerResponse> events() {
            return RouterFunctions.route()
                    .GET(
                            ROOT + "function",
                            request -> ServerResponse.sse(
                                    events -> work.work("stream").thenRun(events::complete)))
                    .build();
        }
    }

    @OnWebFlux
    @RestController
    record ReactiveEndings(Work work) {

        @GetMapping(ROOT + "zero-copy")
        Mono<Void> zeroCopy(ServerHttpResponse response) throws IOException {
            return ((ZeroCopyHttpOutputMessage) response)
                    .writeWith(FILE, 0, Files.size(FILE))
                    .then(Mono.defer(() -> Mono.fromFuture(work.work("stream"))))
                    .then();
        }
    }

    abstract static class Contract {
        final String server;
        App app;
        Work work;
        LoadShedder shedder;
        long finishedBefore;
        long failedBefore;

        Contract(String server) {
            this.server = server;
        }

        @BeforeEach
        void start() {
            app = APPS.on(server);
            work = app.bean(Work.class);
            shedder = shedder(app, "one");
            finishedBefore = finished(shedder);
            failedBefore = failed(shedder);
        }

        @AfterEach
        void noPlaceHasLeaked() {
            work.endAll(app);
        }

        /** Sends a request without waiting for any answer. Closing the socket resets the connection. */
        Socket open(String path) throws IOException {
            Socket socket = new Socket(InetAddress.getLoopbackAddress(), app.port());
            socket.setSoLinger(true, 0);
            socket.getOutputStream()
                    .write(("GET " + ROOT + path + " HTTP/1.1\r\nHost: test\r\n\r\n")
                            .getBytes(StandardCharsets.US_ASCII));
            return socket;
        }

        CompletableFuture<Response> send(String path) {
            return App.sendAsync(app.port(), "GET", ROOT + path, "");
        }

        void assertEndsOnce(String path, int status) {
            assertThat(send(path).join().status()).isEqualTo(status);
            await().until(() -> finished(shedder) + failed(shedder) == finishedBefore + failedBefore + 1);
            assertThat(failed(shedder) - failedBefore).isEqualTo(status >= 500 ? 1 : 0);
        }

        void assertStreamGivesItsPlaceUp(String path) {
            CompletableFuture<Response> stream = send(path);
            work.awaitStart("stream");
            awaitIdle(app);
            assertThat(finished(shedder)).isEqualTo(finishedBefore + 1);
            work.end("stream");
            assertThat(stream.join().status()).isEqualTo(200);
        }

        @ParameterizedTest
        @CsvSource({"quick, 200", "empty, 200", "missing, 404", "exception, 500", "error, 500", "failed-future, 500"})
        void aRequestHasDoneItsWorkUnlessItGetsAServerError(String path, int status) {
            assertEndsOnce(path, status);
        }

        @ParameterizedTest
        @ValueSource(strings = {"silent-flux", "text-flux"})
        void aFluxGivesItsPlaceUp(String path) {
            assertStreamGivesItsPlaceUp(path);
        }

        @Test
        void clientsThatHangUpWhileRunningAndWaitingLeaveNothingBehind() throws IOException {
            List<Socket> clients = new ArrayList<>();
            for (int i = 0; i < 20; i++) {
                clients.add(open("work/" + i));
            }
            await().until(() -> shedder.waiting() == 19);
            for (Socket client : clients) {
                client.close();
            }

            work.endAll(app);

            assertThat(send("quick").join().status()).isEqualTo(200);
        }

        @Test
        @Tag("full")
        void aGracefulShutdownServesTheRunningAndTheWaiting() {
            App stopping = application()
                    .server(server)
                    .properties("server.shutdown=graceful")
                    .start();
            LoadShedder own = shedder(stopping, "one");
            CompletableFuture<String> gate = stopping.bean(Work.class).gate("same");
            List<CompletableFuture<Response>> responses = Stream.generate(
                            () -> App.sendAsync(stopping.port(), "GET", ROOT + "work/same", ""))
                    .limit(3)
                    .toList();
            await().until(() -> own.waiting() == 2);
            CompletableFuture.delayedExecutor(200, TimeUnit.MILLISECONDS).execute(() -> gate.complete("done"));

            stopping.close();

            assertThat(responses).allMatch(response -> response.join().status() == 200);
            await().until(() -> own.running() == 0);
        }
    }

    abstract static class Servlet extends Contract {

        Servlet(String server) {
            super(server);
        }

        @ParameterizedTest
        @CsvSource({"send-error, 418", "forward, 200", "dispatch, 500", "complete, 200", "time-out, 503"})
        void aRequestKeepsOnePlaceThroughItsDispatches(String path, int status) {
            long shed = shedder.shed();
            assertEndsOnce(path, status);
            assertThat(shedder.shed()).isEqualTo(shed);
        }

        @ParameterizedTest
        @ValueSource(
                strings = {"emitter", "later-emitter", "streaming-body", "flushed-bytes", "flushed-text", "function"})
        void aStreamGivesItsPlaceUp(String path) {
            assertStreamGivesItsPlaceUp(path);
        }

        @Test
        void aForwardIsNoWayAround() {
            send("work/first");
            work.awaitStart("first");
            CompletableFuture<Response> forwarded = App.sendAsync(app.port(), "GET", "/unguarded", "");
            await().until(() -> shedder.waiting() == 1);

            work.end("first");

            assertThat(forwarded.join().body()).isEqualTo("done");
        }

        @Test
        void anInterruptShedsAWaiter() throws IOException {
            send("blocking/first");
            work.awaitStart("first");
            // An HTTP client would try again, if the interrupt closes its connection.
            try (Socket second = open("work/second")) {
                await().until(() -> waiter().isPresent());

                waiter().orElseThrow().interrupt();

                await().until(() -> shedder.waiting() == 0);
                assertThat(work.threadOf("second")).isNull();
            }
        }

        private static Optional<Thread> waiter() {
            return Thread.getAllStackTraces().entrySet().stream()
                    .filter(thread -> Stream.of(thread.getValue())
                            .anyMatch(frame -> frame.getClassName().equals(SheddingEntry.class.getName())))
                    .map(Map.Entry::getKey)
                    .findAny();
        }
    }

    @Nested
    class OnTomcat extends Servlet {
        OnTomcat() {
            super("tomcat");
        }
    }

    @Nested
    @Tag("full")
    class OnJetty extends Servlet {
        OnJetty() {
            super("jetty");
        }
    }

    @Nested
    class OnNetty extends Contract {
        OnNetty() {
            super("netty");
        }

        @Test
        void aFileIsSentWithoutCopyingAndGivesItsPlaceUp() {
            assertStreamGivesItsPlaceUp("zero-copy");
        }

        @Test
        void aDisconnectCancelsAWaiterAndCountsARunningRequestAsFailed() throws IOException {
            try (Socket running = open("work/first")) {
                work.awaitStart("first");
                try (Socket waiting = open("work/second")) {
                    await().until(() -> shedder.waiting() == 1);
                }
                await().until(() -> shedder.waiting() == 0);
            }

            awaitIdle(app);
            assertThat(work.threadOf("second")).isNull();
            await().until(() -> failed(shedder) == failedBefore + 1);
            assertThat(finished(shedder)).isEqualTo(finishedBefore);
        }
    }

    @Nested
    @Tag("full")
    class OnReactiveTomcat extends Contract {
        OnReactiveTomcat() {
            super("reactive-tomcat");
        }
    }

    @Nested
    @Tag("full")
    class OnReactiveJetty extends Contract {
        OnReactiveJetty() {
            super("reactive-jetty");
        }
    }
}
