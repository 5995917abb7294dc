package dev.ratelimit.spring;

import static dev.ratelimit.spring.support.Secured.basic;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.Manual;
import dev.ratelimit.spring.support.Secured;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Runs the opening examples of the introductory pages, with the YAML that the pages show. */
class GuidesTest {

    @Test
    void algorithms() throws IOException {
        try (App app =
                Manual.example("algorithms.md", "# Choosing", Anything.class).start()) {
            assertThat(app.statuses(6, "/signup")).containsOnlyOnce(429).endsWith(429);
            assertThat(app.get("/signup").header("Retry-After")).isEqualTo("3600");
        }
    }

    @Test
    void paths() throws IOException {
        try (App app = Manual.example("paths.md", "# Limiting", Anything.class).start()) {
            assertThat(Stream.generate(() -> app.send("POST", "/api/x", "").status())
                            .limit(20))
                    .containsOnly(200);
            assertThat(app.send("PUT", "/api/y", "").status()).isEqualTo(429);
            assertThat(app.send("POST", "/api/feedback", "").status()).isEqualTo(200);
            assertThat(app.get("/api/x").status()).isEqualTo(200);
        }
    }

    @Test
    void clients() throws IOException {
        try (App app =
                Manual.example("clients.md", "# Choosing", Anything.class).start()) {
            app.get("/api/x", "X-Api-Key", "a");
            assertThat(app.get("/api/x", "X-Api-Key", "b").header("RateLimit"))
                    .contains("\"api-key\";r=99;", "\"address\";r=298;");
        }
    }

    @Test
    void expressions() throws IOException {
        try (App app = Manual.example("expressions.md", "# Expressions", Anything.class)
                .start()) {
            assertThat(app.statuses(2, "/teams/a/export?format=pdf&pages=60")).containsExactly(200, 429);
            assertThat(app.get("/teams/a/export?format=csv&pages=60").status()).isEqualTo(200);
            assertThat(app.get("/teams/b/export?format=pdf&pages=60").status()).isEqualTo(200);
        }
    }

    @Test
    void springSecurity() throws IOException {
        try (App app = Manual.example("spring-security.md", "# Limiting", Secured.class, Anything.class)
                .secured()
                .start()) {
            assertThat(app.get("/api/x", basic("ann", "wrong")).status()).isEqualTo(401);
            assertThat(app.get("/api/x", basic("ann", "secret")).header("RateLimit"))
                    .contains("\"flood\";r=298;", "\"user\";r=99;");
        }
    }
}
