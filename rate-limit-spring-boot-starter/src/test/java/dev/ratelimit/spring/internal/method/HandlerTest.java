package dev.ratelimit.spring.internal.method;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.http.HttpHeaders;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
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
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

@ExtendWith(OutputCaptureExtension.class)
class HandlerTest {

    @Controller
    @RateLimited(limit = 2, period = "1m")
    static class Handlers {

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

        @GetMapping("/deferred")
        @ResponseBody
        DeferredResult<String> deferred() {
            DeferredResult<String> result = new DeferredResult<>();
            result.setResult("ok");
            return result;
        }

        @GetMapping("/future")
        @ResponseBody
        CompletableFuture<String> future() {
            return CompletableFuture.supplyAsync(() -> "ok");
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

        @GetMapping("/target")
        @RateLimited("shared")
        @ResponseBody
        String target() {
            return "ok";
        }

        @GetMapping("/missing")
        void missing(HttpServletResponse response) throws IOException {
            response.sendError(404);
        }

        @GetMapping("/twice")
        @RateLimited(limit = 5, period = "1m")
        @RateLimited(limit = 5, period = "60s", key = "global", cost = "#size")
        @ResponseBody
        String twice(@RequestParam long size) {
            return "ok";
        }
    }

    @RestControllerAdvice
    static class Naming {
        @ExceptionHandler(RateLimitExceededException.class)
        ResponseEntity<String> refused(RateLimitExceededException refusal) {
            return ResponseEntity.status(429).body("handled " + refusal.policy().limit());
        }
    }

    static class Responder implements RateLimitResponder {
        @Override
        public void respond(
                HttpServletRequest request, HttpServletResponse response, RateLimitExceededException refusal)
                throws IOException {
            response.setContentType("text/plain;charset=UTF-8");
            response.getWriter().write("slow down");
        }
    }

    private static App.Builder app(Class<?>... more) {
        return App.with(Stream.concat(Stream.of(Handlers.class), Stream.of(more))
                        .toArray(Class<?>[]::new))
                .policy("shared", "limit=3", "period=1m");
    }

    @Test
    void eachKindOfHandlerIsChargedOnceWithOneSetOfHeaders(CapturedOutput log) {
        try (App app = app().policy("api", "paths=/**", "limit=60", "period=1m").start()) {
            for (String path : List.of("/plain?q=a", "/deferred", "/future", "/events", "/missing")) {
                assertThat(app.get(path).header("X-RateLimit-Remaining"))
                        .as(path)
                        .isEqualTo("1");
                assertThat(app.get(path).header("RateLimit-Policy"))
                        .isEqualTo("\"api\";q=60;w=60, \"2-per-1m\";q=2;w=60");
                App.Response refused = app.get(path, "Accept", path.equals("/events") ? "text/event-stream" : "*/*");
                assertThat(refused.status()).isEqualTo(429);
                assertThat(refused.body()).contains("[\"2-per-1m\"]");
            }
            assertThat(app.get("/forward").header("X-RateLimit-Remaining")).isEqualTo("2");
            assertThat(app.get("/target").header("X-RateLimit-Remaining")).isEqualTo("1");
            assertThat(app.limiter("api").peek(Keys.ip("127.0.0.1")).remaining())
                    .isEqualTo(60 - 17);
            assertThat(log.getAll())
                    .doesNotContain("RateLimitExceededException", "Handlers.binder", "Handlers.anything");
        }
    }

    @Test
    void theFilterAndTheAnnotationAnswerAlike() {
        App.Response[] refusals = Stream.of(
                        app(), App.with(Anything.class).policy("shared", "paths=/target", "limit=3", "period=1m"))
                .map(builder -> {
                    try (App app = builder.start()) {
                        app.statuses(3, "/target");
                        return app.get("/target");
                    }
                })
                .toArray(App.Response[]::new);
        Function<App.Response, HttpHeaders> headers =
                response -> HttpHeaders.of(response.headers().map(), (name, value) -> !name.equalsIgnoreCase("date"));
        assertThat(refusals[0].body()).isEqualTo(refusals[1].body());
        assertThat(headers.apply(refusals[0])).isEqualTo(headers.apply(refusals[1]));
    }

    @Test
    void repeatedAnnotationsAreAllOrNoneAndToldApart() {
        try (App app = app().start()) {
            assertThat(app.statuses(1, "/twice?size=-5")).containsExactly(429);
            assertThat(app.get("/twice?size=9223372036854775807").body()).contains("never fit", "[\"5-per-1m-2\"]");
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
        try (App app = App.with(Callers.class, Upstream.class).start()) {
            assertThat(app.get("/both").header("RateLimit")).isNull();
            assertThat(app.get("/both").header("Retry-After")).isEqualTo("1800");
            assertThat(app.get("/elsewhere").body()).contains("[\"1-per-1s\"]");
            assertThat(app.get("/translated"))
                    .matches(response -> response.status() == 502 && response.header("RateLimit") == null);
        }
    }

    @Test
    void aResponderReplacesTheBodyOfBoth() {
        try (App app = app(Responder.class)
                .policy("api", "paths=/target", "limit=1", "period=1m")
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

    @Test
    void aHandlerThatNamesTheExceptionGetsItDespiteACloserCatchAll() {
        try (App app = app(Naming.class).start()) {
            app.statuses(2, "/plain");
            assertThat(app.get("/plain").body()).isEqualTo("handled 2");
            assertThat(app.get("/plain").header("Retry-After")).isEqualTo("30");
        }
    }
}
