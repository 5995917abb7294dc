package dev.ratelimit.spring;

import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaResolver;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.App.Response;
import dev.ratelimit.spring.support.Manual;
import java.io.IOException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Calendar quotas as they are configured, and as an HTTP client sees them. */
class CalendarQuotaTest {

    @RestController
    static class Api {

        @GetMapping("/v1/items")
        public String items() {
            return "items";
        }

        @GetMapping("/report")
        @RateLimited(limit = 1, period = "3mo", zone = "Asia/Kolkata", anchor = "2026-11-30T09:00")
        public String report() {
            return "report";
        }

        @GetMapping("/billed")
        @RateLimited(value = "billed", key = "header('X-Customer')")
        public String billed() {
            return "billed";
        }

        @Bean
        QuotaResolver contracts() {
            return (policy, key) -> key.endsWith("acme")
                    ? Quota.of(2).withAnchor(LocalDate.of(2026, 1, 31).atStartOfDay())
                    : null;
        }
    }

    private static String epochSecond(String instant) {
        return Long.toString(Instant.parse(instant).getEpochSecond());
    }

    @ParameterizedTest
    @ValueSource(strings = {"tomcat", "netty"})
    void theHeadersGiveTheRealWindow(String server) throws IOException {
        try (App app = Manual.example("calendar.md", "# Calendar quotas", Api.class)
                .policy("billed", "limit=1", "period=1mo", "quota-resolver=contracts")
                .server(server)
                .start()) {
            app.time().advance(ofDays(40)); // 10 February

            Response february = app.get("/v1/items");
            assertThat(february.header("RateLimit-Policy")).isEqualTo("\"monthly\";q=1000000;w=2419200");
            assertThat(february.header("X-RateLimit-Reset")).isEqualTo(epochSecond("2027-02-28T23:00:00Z"));

            assertThat(app.statuses(2, "/report")).containsExactly(200, 429);
            assertThat(app.get("/report").header("X-RateLimit-Reset")).isEqualTo(epochSecond("2027-02-28T03:30:00Z"));
            assertThat(app.get("/report").header("RateLimit-Policy")).isEqualTo("\"1-per-3mo\";q=1;w=" + 90 * 86_400);

            assertThat(app.statuses(3, "/billed", "X-Customer", "acme")).containsExactly(200, 200, 429);
            Response refused = app.get("/billed", "X-Customer", "acme");
            assertThat(refused.header("Retry-After")).isEqualTo("1555200");
            assertThat(refused.header("RateLimit")).isEqualTo("\"billed\";r=0;t=1555200;a=0;w=1555200");
            app.time().advance(ofDays(18));
            assertThat(app.get("/billed", "X-Customer", "acme").header("X-RateLimit-Reset"))
                    .isEqualTo(epochSecond("2027-03-31T00:00:00Z"));

            app.time().advance(ofDays(1));
            Response march = app.get("/v1/items");
            assertThat(march.header("X-RateLimit-Remaining")).isEqualTo("999999");
            assertThat(march.header("RateLimit-Policy")).as("an hour short").endsWith(";w=" + (31 * 86_400 - 3600));
        }
    }

    @Test
    void everySpellingOfAPeriodIsRead() {
        try (App app = App.with()
                .withoutWeb()
                .yaml("""
                        rate-limit:
                          algorithm: sliding-window-counter
                          policies:
                            a: { limit: 1, period: 1MO, anchor: 2026-01-31 }
                            b: { limit: 1, period: p1y, zone: "+05:30" }
                            c: { limit: 1, period: 1w }
                            d: { limit: 1, period: P2W, algorithm: fixed-window }
                            e: { limit: 1, period: P1D, anchor: 2026-01-31T09:00:00 }
                            f: { limit: 1, period: PT1M }
                        """)
                .variables(Map.of(
                        "RATE_LIMIT_POLICIES_G_LIMIT", "1",
                        "RATE_LIMIT_POLICIES_G_PERIOD", " 3mo ",
                        "RATE_LIMIT_POLICIES_G_ZONE", "Europe/Paris"))
                .start()) {
            assertThat(app.limiters().policies())
                    .map(Policy::toString)
                    .containsExactly(
                            "a: 1 per 1mo, fixed-window, anchor 2026-01-31T00:00",
                            "b: 1 per 1y, fixed-window, zone +05:30",
                            "c: 1 per 1w, sliding-window-counter",
                            "d: 1 per 2w, fixed-window",
                            "e: 1 per 1d, fixed-window, anchor 2026-01-31T09:00",
                            "f: 1 per 1m, sliding-window-counter",
                            "g: 1 per 3mo, fixed-window, zone Europe/Paris");
        }
    }
}
