package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaResolver;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.Connection;
import dev.ratelimit.spring.support.Manual;
import dev.ratelimit.spring.support.Secured;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.security.Principal;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** Runs the recipe for a whole LLM API, with the YAML that docs/llm-api.md shows. */
class LlmRecipeTest {

    private static final String[] ANN = {"Authorization", "Bearer ann.free.acme"};
    private static final String[] BOB = {"Authorization", "Bearer bob.free.acme"};

    static class Contracts {

        @Bean
        QuotaResolver contracts() {
            Quota ofAnn = Quota.of(200_000)
                    .withZone(ZoneId.of("Asia/Kolkata"))
                    .withAnchor(LocalDateTime.parse("2026-03-15T00:00"));
            return (policy, key) -> Keys.nameOf(key).equals("ann") ? ofAnn : null;
        }
    }

    @RestController
    static class Api {

        final CompletableFuture<Void> modelMayFinish = new CompletableFuture<>();
        private final RateLimiters limiters;

        Api(RateLimiters limiters) {
            this.limiters = limiters;
        }

        @GetMapping("/v1/chat")
        StreamingResponseBody chat(
                @RequestParam long tokens, HttpServletRequest request, HttpServletResponse response) {
            return out -> {
                out.write("Once upon".getBytes(UTF_8));
                response.flushBuffer();
                modelMayFinish.join();
                request.setAttribute("tokens", tokens);
                out.write(" a time".getBytes(UTF_8));
            };
        }

        @GetMapping("/v1/usage")
        Map<String, Object> usage(Principal user) {
            Decision month = limiters.get("monthly").peek(Keys.user(user.getName()));
            return Map.of("limit", month.policy().limit(), "remaining", month.remaining(), "resetAt", month.resetAt());
        }
    }

    private static void assertRefusedBy(App app, String policy) {
        assertThat(app.get("/v1/chat?tokens=1", ANN).body()).contains("\"violated-policies\":[\"" + policy + "\"]");
    }

    @Test
    void eachOfTheFourLimitsHoldsAndCustomersSeeWhatTheyHaveLeft() throws IOException {
        try (App app = Manual.example("llm-api.md", "# An LLM API", Secured.class, Contracts.class, Api.class)
                .secured()
                .start()) {
            List<Connection> streams = Stream.generate(
                            () -> new Connection(app, "/v1/chat?tokens=100", String.join(": ", ANN)))
                    .limit(5)
                    .toList();
            try {
                assertRefusedBy(app, "streams");
                assertThat(app.get("/v1/usage", ANN).body())
                        .contains("\"limit\":200000", "\"remaining\":180000", "2027-01-14T18:30:00Z");
            } finally {
                app.bean(Api.class).modelMayFinish.complete(null);
            }
            streams.forEach(Connection::drain);
            streams.forEach(Connection::close);
            assertThat(app.get("/v1/usage", ANN).body()).contains("\"remaining\":199500");

            assertThat(app.statuses(55, "/v1/chat?tokens=0", ANN)).containsOnly(200);
            assertRefusedBy(app, "requests");

            app.time().advance(Duration.ofMinutes(1));
            assertThat(app.get("/v1/chat?tokens=199000", ANN).body()).isEqualTo("Once upon a time");
            assertThat(app.get("/v1/chat?tokens=1", ANN).body()).contains("\"tokens\"", "\"monthly\"");
            app.time().advance(Duration.ofDays(13));
            assertRefusedBy(app, "monthly");
            assertThat(app.get("/v1/chat?tokens=7", BOB).status()).isEqualTo(200);
            assertThat(app.get("/v1/usage", BOB).body()).contains("\"remaining\":99993", "2027-02-01T00:00:00Z");

            app.time().advance(Duration.ofDays(1));
            assertThat(app.get("/v1/chat?tokens=1", ANN).status()).isEqualTo(200);
            assertThat(app.get("/v1/usage", ANN).body()).contains("\"remaining\":199999", "2027-02-14T18:30:00Z");
        }
    }
}
