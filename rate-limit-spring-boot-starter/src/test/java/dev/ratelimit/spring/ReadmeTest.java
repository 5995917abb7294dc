package dev.ratelimit.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.Manual;
import java.io.IOException;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("full")
class ReadmeTest {

    @Test
    void theLargerSetUpStartsAndLimitsAsPrinted() throws IOException {
        try (App app = Manual.example("../README.md", "## What it can do", Anything.class)
                .grpc("tomcat")
                .database("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1")
                .properties("rate-limit.jdbc.timeout=10s")
                .start()) {
            assertThat(app.get("/v1/orders").header("RateLimit")).contains("\"burst\";r=99;", "\"monthly\";r=999999;");
            assertThat(app.limiter("orders").policy().limit()).isEqualTo(50);
        }
    }
}
