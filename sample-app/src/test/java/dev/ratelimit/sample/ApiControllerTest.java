package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.AutoConfigureRateLimit;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.context.annotation.Bean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

/** How an application tests its limits: a slice with limiting on, a manual clock, and a reset between tests. */
@WebMvcTest(ApiController.class)
@AutoConfigureRateLimit
class ApiControllerTest {

    @TestConfiguration
    static class Clock {
        @Bean
        ManualTimeSource time() {
            return new ManualTimeSource(Instant.EPOCH);
        }
    }

    @Autowired
    MockMvcTester mvc;

    @Autowired
    ManualTimeSource time;

    @BeforeEach
    void reset(@Autowired RateLimiters limiters) {
        limiters.resetAll();
    }

    @RepeatedTest(2)
    void theSixthGreetingWaitsTwelveSeconds() {
        for (int i = 0; i < 5; i++) {
            assertThat(mvc.get().uri("/api/hello")).hasStatusOk();
        }
        assertThat(mvc.get().uri("/api/hello")).hasStatus(429).hasHeader("Retry-After", "12");
        time.advance(Duration.ofSeconds(12));
        assertThat(mvc.get().uri("/api/hello")).hasStatusOk();
    }

    @Test
    void aMessageThatFailsIsFree() {
        Stream<String> recipients = Stream.of("unreachable", "a", "unreachable", "b", "c", "d");
        assertThat(recipients.map(to -> mvc.post()
                        .uri("/api/sms?to=" + to)
                        .exchange()
                        .getResponse()
                        .getStatus()))
                .containsExactly(502, 200, 502, 200, 200, 429);
    }

    @Test
    void aThirdStreamIsRefusedWhileTwoAreOpen() {
        for (int i = 0; i < 2; i++) {
            assertThat(mvc.get().uri("/api/stream").asyncExchange()).request().hasAsyncStarted(true);
        }
        assertThat(mvc.get().uri("/api/stream")).hasStatus(429).hasHeader("Retry-After", "1");
    }

    @Test
    void theFourthReportWaitsForFebruaryInParis() {
        for (int i = 0; i < 3; i++) {
            assertThat(mvc.get().uri("/api/report")).hasStatusOk();
        }
        String february =
                Long.toString(Instant.parse("1970-02-01T00:00:00+01:00").getEpochSecond());
        assertThat(mvc.get().uri("/api/report")).hasStatus(429).hasHeader("X-RateLimit-Reset", february);
    }

    @Test
    void theOtherEndpointsHaveTheirOwnBudgets() {
        assertThat(mvc.get().uri("/api/export?pages=8")).hasHeader("X-RateLimit-Remaining", "12");
        assertThat(mvc.get().uri("/api/search?q=a")).hasHeader("X-RateLimit-Remaining", "9");
        assertThat(mvc.post().uri("/api/notify")).hasHeader("X-RateLimit-Remaining", "3");
    }
}
