package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.time.Duration;
import java.time.Instant;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class RateLimiterTest {

    private final RateLimiters limiters = RateLimiters.builder()
            .policy(policy("paced", LEAKY_BUCKET, 20, ofSeconds(1)).burst(2).build())
            .policy(policy("slow", TOKEN_BUCKET, 1, ofHours(1))
                    .maxWait(ofHours(1))
                    .build())
            .timeSource(new ManualTimeSource(Instant.EPOCH))
            .build();

    @AfterEach
    void close() {
        limiters.close();
    }

    @Test
    void acquireWaitsOutTheDelayOrThrows() {
        RateLimiter limiter = limiters.get("paced");
        long start = System.nanoTime();
        limiter.acquire("k");
        limiter.acquire("k");
        assertThat(ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(ofMillis(50));
        RateLimitExceededException refusal =
                catchThrowableOfType(RateLimitExceededException.class, () -> limiter.acquire("k"));
        assertThat(refusal.policy().name()).isEqualTo("paced");
        assertThat(refusal.decision().retryAfter()).contains(ofMillis(50));
    }

    @Test
    void anInterruptRefundsAndKeepsTheFlag() {
        RateLimiter limiter = limiters.get("slow");
        limiter.acquire("k");
        Thread.currentThread().interrupt();
        Throwable thrown = catchThrowable(() -> limiter.acquire("k"));
        assertThat(Thread.interrupted()).isTrue();
        assertThat(thrown).isInstanceOf(RateLimitExceededException.class);
        assertThat(limiter.peek("k").resetAfter()).isEqualTo(ofHours(1));
    }

    @Test
    void mistakesAreNamed() {
        assertThatThrownBy(() -> limiters.get("nope")).hasMessage("There is no policy 'nope'; there are [paced, slow]");
        assertThatThrownBy(() -> limiters.get("slow").tryAcquire("k", -1)).hasMessageContaining("negative");
        try (RateLimiters other = RateLimiters.builder().build()) {
            assertThatThrownBy(() -> other.tryAcquireAll(limiters.get("slow").claim("k", 1)))
                    .hasMessageContaining("another RateLimiters");
        }
    }

    @Test
    void theSystemClockIsTheWallClock() {
        long before = System.currentTimeMillis();
        assertThat(TimeSource.system().epochMicros() / 1000)
                .isBetween(before - 1000, System.currentTimeMillis() + 1000);
    }

    @ParameterizedTest
    @MethodSource
    void aPolicyOutsideTheRangesIsRejected(Policy.Builder builder, String message) {
        assertThatThrownBy(builder::build)
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(message);
    }

    static Stream<Arguments> aPolicyOutsideTheRangesIsRejected() {
        Duration day = ofDays(1);
        return Stream.of(
                Arguments.of(Policy.builder("p").period(day), "limit is required"),
                Arguments.of(Policy.builder("p").limit(1), "period is required"),
                Arguments.of(policy("Api", TOKEN_BUCKET, 1, day), "name must match"),
                Arguments.of(policy(TOKEN_BUCKET, -1, day), "limit is -1"),
                Arguments.of(policy(TOKEN_BUCKET, 1_000_000_000_001L, day), "from 0 to 1000000000000"),
                Arguments.of(policy(SLIDING_WINDOW_LOG, 100_001, day), "from 0 to 100000"),
                Arguments.of(policy(TOKEN_BUCKET, 1, ofNanos(999_000)), "period is 999us"),
                Arguments.of(policy(TOKEN_BUCKET, 1, ofDays(367)), "period is 367d"),
                Arguments.of(policy(TOKEN_BUCKET, 1, day).burst(3654), "10 years"),
                Arguments.of(policy(FIXED_WINDOW, 1, day).burst(2), "burst is only for buckets"),
                Arguments.of(policy(FIXED_WINDOW, 1, day).maxWait(day), "max-wait is only for buckets"),
                Arguments.of(policy(TOKEN_BUCKET, 1, day).maxWait(ofSeconds(-1)), "max-wait is -1s"),
                Arguments.of(policy(LEAKY_BUCKET, 1, day).tolerance(0.1), "always exact"),
                Arguments.of(policy(TOKEN_BUCKET, 1, day).tolerance(10), "tolerance is 10"),
                Arguments.of(policy(TOKEN_BUCKET, 1, day).burst(2).plan("pro", 5), "plans.pro.burst is required"));
    }
}
