package dev.ratelimit.spring.internal.servlet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Keys;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.GetMapping;

/** Which requests and dispatches a policy with paths applies to. */
class DispatchTest {

    @Controller
    static class Forwards {

        @GetMapping({"/old/search", "/api/alias"})
        String forward() {
            return "forward:/api/search";
        }

        @GetMapping("/old/async")
        void dispatch(HttpServletRequest request, HttpServletResponse response) {
            request.startAsync().dispatch("/api/search");
        }

        @GetMapping("/page")
        String view() {
            return "forward:/WEB-INF/page";
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tomcat", "jetty"})
    void aForwardIsLimitedByItsTargetAndNeverChargedTwice(String server) {
        try (App app = App.with(Forwards.class, Anything.class)
                .server(server)
                .policy("api", "paths=/api/**", "limit=3", "period=1m")
                .policy("all", "paths=/**", "exclude-paths=/page", "limit=100", "period=1m")
                .start()) {
            assertThat(Stream.of("/api/alias", "/old/search", "/old/async"))
                    .map(path -> app.get(path).header("X-RateLimit-Remaining"))
                    .containsExactly("2", "1", "0");
            assertThat(Stream.of("/old/search", "/old/async"))
                    .map(path -> app.get(path).status())
                    .containsOnly(429);

            assertThat(app.get("/page").header("RateLimit")).isNull();
            assertThat(app.limiter("all").peek(Keys.ip("127.0.0.1")).remaining())
                    .isEqualTo(95);
        }
    }
}
