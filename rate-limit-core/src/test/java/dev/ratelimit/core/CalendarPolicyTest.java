package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CalendarPolicyTest {

    private static final ZoneId PARIS = ZoneId.of("Europe/Paris");

    private static Policy.Builder per(String period) {
        return Policy.builder("p").limit(7).period(Period.parse(period));
    }

    @ParameterizedTest
    @CsvSource({
        "P1M, FIXED_WINDOW, 7-per-1mo, PT730H29M6S",
        "P12M, FIXED_WINDOW, 7-per-1y, PT8765H49M12S",
        "P1W, TOKEN_BUCKET, 7-per-1w, P7D",
        "P3D, TOKEN_BUCKET, 7-per-3d, P3D"
    })
    void onlyMonthsAndYearsChooseTheAlgorithm(String period, Algorithm algorithm, String rate, Duration length) {
        assertThat(per(period).build())
                .extracting(Policy::algorithm, Policy::rate, Policy::period)
                .containsExactly(algorithm, rate, length);
    }

    static Stream<Arguments> wrong() {
        return Stream.of(
                Arguments.of(per("P13M"), "period is 13mo but must be from 1mo to 1y"),
                Arguments.of(per("P-1M"), "must be from 1mo to 1y"),
                Arguments.of(per("P1M1D"), "either months or days"),
                Arguments.of(per("P0D"), "must be from 1ms to 366d"),
                Arguments.of(per("P53W"), "must be from 1ms to 366d"),
                Arguments.of(per("P1M").algorithm(TOKEN_BUCKET), "need fixed-window"),
                Arguments.of(per("P1D").zone(PARIS).algorithm(SLIDING_WINDOW_LOG), "need fixed-window"),
                Arguments.of(per("P1D").anchor(LocalDate.EPOCH).algorithm(LEAKY_BUCKET), "need fixed-window"),
                Arguments.of(per("P1M").burst(3), "burst is only for buckets"));
    }

    @ParameterizedTest
    @MethodSource("wrong")
    void aWrongSettingIsNamed(Policy.Builder builder, String message) {
        assertThatThrownBy(builder::build)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(message);
    }

    @Test
    void anAnchorOutOfReachIsRefused() {
        assertThatThrownBy(() -> Quota.of(1).withAnchor(LocalDateTime.MAX)).hasMessageContaining("four digits");
        assertThatThrownBy(() -> per("P1M").anchor(LocalDate.MIN)).hasMessageContaining("four digits");
    }

    @Test
    void aCopyKeepsTheCalendar() {
        Policy policy = per("P3M").zone(PARIS).anchor(LocalDate.of(2026, 1, 31)).build();

        assertThat(policy.toBuilder().limit(8).build())
                .hasToString("p: 8 per 3mo, fixed-window, zone Europe/Paris, anchor 2026-01-31T00:00");
        assertThat(per("P1M").build().toBuilder().period(ofDays(1)).build()).hasToString("p: 7 per 1d, fixed-window");
    }

    @Test
    void withoutACalendarSevenDaysStayAsTheyWere() {
        try (RateLimiters limiters = RateLimiters.builder()
                .timeSource(new ManualTimeSource(Instant.parse("2027-01-01T00:00:00Z")))
                .policy(per("P1W")
                        .quotaResolver((policy, key) -> Quota.of(7).withZone(PARIS))
                        .build())
                .policy(policy("days", FIXED_WINDOW, 7, ofDays(7)).build())
                .build()) {
            Decision bucket = limiters.get("p").tryAcquire("k");

            assertThat(bucket.resetAfter()).isEqualTo(ofDays(1));
            assertThat(bucket.policy().zone()).isEmpty();
            assertThat(limiters.get("days").tryAcquire("k").resetAt())
                    .as("a Thursday")
                    .isEqualTo("2027-01-07T00:00:00Z");
        }
    }
}
