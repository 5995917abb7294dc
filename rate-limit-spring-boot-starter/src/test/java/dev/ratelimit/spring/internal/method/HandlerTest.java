package dev.ratelimit.spring.internal.method;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.ReactiveRateLimitResponder;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.OnServlet;
import dev.ratelimit.spring.support.OnWebFlux;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.http.HttpHeaders;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.WebDataBinder;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.InitBinder;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@Tag("full")
@ExtendWith(OutputCaptureExtension.class)
class HandlerTest {

    @RateLimited(limit = 2, period = "1m")
    abstract static class Handlers {

        @InitBinder
        public void binder(WebDataBinder binder) {}

        @ExceptionHandler(Exception.class)
        public ResponseEntity<String> anything() {
            return ResponseEntity.internalServerError().body("caught");
        }

        @GetMapping("/plain")
        @ResponseBody
        String plain(@RequestParam(defaultValue = "") String q) {
            return "ok";
        }

        @GetMapping("/future")
        @ResponseBody
        CompletableFuture<String> future() {
            return CompletableFuture.supplyAsync(() -> "ok");
        }

        @GetMapping("/mono")
        @ResponseBody
        Mono<String> mono() {
            return Mono.just("ok");
        }

        @GetMapping(path = "/flux", produces = "text/event-stream")
        @ResponseBody
        Flux<String> flux() {
            return Flux.just("one", "two");
        }

        @GetMapping("/target")
        @RateLimited("shared")
        @ResponseBody
        String target() {
            return "ok";
        }

        @GetMapping("/twice")
        @RateLimited(limit = 5, period = "1m")
        @RateLimited(limit = 5, period = "60s", key = "global", cost = "#size")
        @ResponseBody
        String twice(@RequestParam long size) {
            return "ok";
        }
    }

    @Controller
    @OnWebFlux
    static class ReactiveHandlers extends Handlers {}

    @Controller
    @OnServlet
    static class ServletHandlers extends Handlers {

        @GetMapping("/deferred")
        @ResponseBody
        DeferredResult<String> deferred() {
            DeferredResult<String> result = new DeferredResult<>();
            result.setResult("ok");
            return result;
        }

        @GetMapping("/events")
        SseEmitter events() throws IOException {
            SseEmitter emitter = new SseEmitter();
            emitter.send("ok");
            emitter.complete();
            return emitter;
        }

        @GetMapping("/forward")
        @RateLimited("shared")
        String forward() {
            return "forward:/target";
        }

        @GetMapping("/missing")
        void missing(HttpServletResponse response) throws IOException {
            response.sendError(404);
        }
    }

    @RestControllerAdvice
    static class Naming {
        @ExceptionHandler(RateLimitExceededException.class)
        ResponseEntity<String> refused(RateLimitExceededException refusal) {
            return ResponseEntity.status(429).body("handled " + refusal.policy().limit());
        }
    }

    static class Responder implements RateLimitResponder, ReactiveRateLimitResponder {
        @Override
        public Mono<Void> respond(ServerWebExchange exchange, RateLimitExceededException refusal) {
            ServerHttpResponse response = exchange.getResponse();
            return response.writeWith(
                    Mono.just(response.bufferFactory().wrap("slow down".getBytes(StandardCharsets.UTF_8))));
        }

        @Override
        public void respond(
                HttpServletRequest request, HttpServletResponse response, RateLimitExceededException refusal)
                throws IOException {
            response.setContentType("text/plain;charset=UTF-8");
            response.getWriter().write("slow down");
        }
    }

    private static App.Builder app(Class<?>... more) {
        return App.with(Stream.concat(Stream.of(ServletHandlers.class, ReactiveHandlers.class), Stream.of(more))
                        .toArray(Class<?>[]::new))
                .policy("shared", "limit=3", "period=1m");
    }

    @OnBothStacks
    void eachKindOfHandlerIsChargedOnceWithOneSetOfHeaders(String server, CapturedOutput log) {
        try (App app = app().policy("api", "paths=/**", "limit=60", "period=1m")
                .server(server)
                .start()) {
            List<String> paths = new ArrayList<>(List.of("/plain?q=a", "/future", "/mono", "/flux"));
            if (server.equals("tomcat")) {
                paths.addAll(List.of("/deferred", "/events", "/missing"));
            }
            for (String path : paths) {
                assertThat(app.get(path).header("X-RateLimit-Remaining"))
                        .as(path)
                        .isEqualTo("1");
                assertThat(app.get(path).header("RateLimit-Policy"))
                        .isEqualTo("\"api\";q=60;w=60, \"2-per-1m\";q=2;w=60");
                App.Response refused =
                        app.get(path, "Accept", path.matches("/events|/flux") ? "text/event-stream" : "*/*");
                assertThat(refused.status()).isEqualTo(429);
                assertThat(refused.body()).contains("[\"2-per-1m\"]");
            }
            assertThat(app.limiter("api").peek(Keys.ip("127.0.0.1")).remaining())
                    .isEqualTo(60 - 3L * paths.size());
            assertThat(log.getAll())
                    .doesNotContain("RateLimitExceededException", "Handlers.binder", "Handlers.anything");
        }
    }

    @Test
    void aForwardBetweenHandlersIsChargedOnce() {
        try (App app = app().start()) {
            assertThat(app.get("/forward").header("X-RateLimit-Remaining")).isEqualTo("2");
            assertThat(app.get("/target").header("X-RateLimit-Remaining")).isEqualTo("1");
        }
    }

    @Test
    void theFilterAndTheAnnotationAnswerAlikeOnBothStacks() {
        List<App.Response> refusals = Stream.of("tomcat", "netty")
                .flatMap(server -> Stream.of(
                        app().server(server),
                        App.with(Anything.class)
                                .lean()
                                .server(server)
                                .policy("shared", "paths=/target", "limit=3", "period=1m")))
                .map(builder -> {
                    try (App app = builder.start()) {
                        app.statuses(3, "/target");
                        return app.get("/target");
                    }
                })
                .toList();

        assertThat(refusals.stream().map(App.Response::body).distinct()).hasSize(1);
        assertThat(refusals.stream()
                        .map(response -> HttpHeaders.of(
                                response.headers().map(), (name, value) -> !name.equalsIgnoreCase("date")))
                        .distinct())
                .hasSize(1);
    }

    @OnBothStacks
    void repeatedAnnotationsAreAllOrNoneAndToldApart(String server) {
        try (App app = app().server(server).start()) {
            assertThat(app.statuses(1, "/twice?size=-5")).containsExactly(429);
            assertThat(app.get("/twice?size=9223372036854775806").body()).contains("never fit", "[\"5-per-1m-2\"]");
            assertThat(app.get("/twice?size=3").header("RateLimit"))
                    .startsWith("\"5-per-1m\";r=4;")
                    .contains("\"5-per-1m-2\";r=2;");
        }
    }

    static class Upstream {
        @RateLimited(limit = 2, period = "1h", key = "global")
        public void slow() {}

        @RateLimited(limit = 1, period = "1s", key = "global")
        public String quick() {
            return "ok";
        }
    }

    @RestController
    record Callers(Upstream upstream) {
        @GetMapping("/both")
        String both() {
            upstream.slow();
            return upstream.quick();
        }

        @GetMapping("/elsewhere")
        CompletableFuture<String> elsewhere() {
            return CompletableFuture.supplyAsync(upstream::quick);
        }

        @GetMapping("/translated")
        String translated() {
            try {
                return upstream.quick();
            } catch (RateLimitExceededException e) {
                throw new ResponseStatusException(HttpStatus.BAD_GATEWAY, "busy", e);
            }
        }
    }

    @Test
    void aServicesLimitShowsOnlyWhenItsRefusalReachesTheClient() {
        try (App app = App.with(Callers.class, Upstream.class).lean().start()) {
            assertThat(app.get("/both").header("RateLimit")).isNull();
            assertThat(app.get("/both").header("Retry-After")).isEqualTo("1800");
            assertThat(app.get("/elsewhere").body()).contains("[\"1-per-1s\"]");
            assertThat(app.get("/translated"))
                    .matches(response -> response.status() == 502 && response.header("RateLimit") == null);
        }
    }

    @OnBothStacks
    void aResponderReplacesTheBodyOfBoth(String server) {
        try (App app = app(Responder.class)
                .policy("api", "paths=/target", "limit=1", "period=1m")
                .server(server)
                .start()) {
            for (String path : List.of("/plain", "/target")) {
                app.statuses(2, path);
                assertThat(app.get(path))
                        .matches(refused -> refused.status() == 429
                                && refused.body().equals("slow down")
                                && refused.header("Retry-After") != null);
            }
        }
    }

    @OnBothStacks
    void aHandlerThatNamesTheExceptionGetsItDespiteACloserCatchAll(String server) {
        try (App app = app(Naming.class).server(server).start()) {
            for (String path : List.of("/plain", "/mono")) {
                app.statuses(2, path);

                assertThat(app.get(path).body()).isEqualTo("handled 2");
                assertThat(app.get(path).header("Retry-After")).isEqualTo("30");
            }
        }
    }
}
