package dev.ratelimit.spring.redis;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_COUNTER;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.redis.ClockedScriptClient;
import dev.ratelimit.spring.support.App;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.HexFormat;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/**
 * Version 1 of the stored format. Later releases must read these very keys and bytes: add to them, never edit them. This
 * class stays in this package, because its name is part of a stored name that it checks.
 */
class FormatTest {

    private static final String ALICE = "%s:v1:{54}:p:%s:60000000:dabd1db8d35ab13106274f61f1bf9778";

    /** 2027-01-01T00:00:10Z in microseconds, as a double. */
    private static final String TEN_PAST = "43198fdb4b32da00";

    private static final String TWENTY_PAST = "43198fdb4d953400";
    private static final String ZERO = "0000000000000000";
    private static final String THREE = "4008000000000000";
    private static final String FOUR = "4010000000000000";
    private static final String SEVEN = "401c000000000000";
    private static final String TEN = "4024000000000000";
    private static final String THIRTY_MILLION = "417c9c3800000000";

    @AutoClose
    private static final App APP = App.with().withoutWeb().store("redis").start();

    private final String prefix = UUID.randomUUID().toString();

    @AutoClose
    private final RateLimiters limiters =
            ClockedScriptClient.limiters(APP, new ManualTimeSource(Instant.parse("2027-01-01T00:00:30Z")), prefix);

    @AutoClose
    private final RedisConnection redis = APP.bean(RedisConnectionFactory.class).getConnection();

    static Stream<Arguments> strings() {
        return Stream.of(
                Arguments.of(FIXED_WINDOW, "fw", ZERO, 3, 30),
                Arguments.of(SLIDING_WINDOW_COUNTER, "sc", FOUR, 1, 90),
                Arguments.of(TOKEN_BUCKET, "tb", THIRTY_MILLION, 6, 19),
                Arguments.of(LEAKY_BUCKET, "lb", THIRTY_MILLION, 0, 19));
    }

    @ParameterizedTest
    @MethodSource("strings")
    void readsAStoredCounter(Algorithm algorithm, String code, String extra, long remaining, long resetSeconds) {
        redis.stringCommands().set(key(code), HexFormat.of().parseHex(TEN_PAST + SEVEN + extra + TEN + TEN + TEN_PAST));
        Decision decision = peek(algorithm);
        assertThat(decision.remaining()).isEqualTo(remaining);
        assertThat(decision.resetAfter()).isEqualTo(ofSeconds(resetSeconds));
    }

    @Test
    void readsAStoredLog() {
        redis.listCommands()
                .rPush(
                        key("sl"),
                        HexFormat.of().parseHex(TEN_PAST + THREE + THREE),
                        HexFormat.of().parseHex(TWENTY_PAST + SEVEN + TEN));
        Decision decision = peek(SLIDING_WINDOW_LOG);
        assertThat(decision.retryAfter()).contains(ofSeconds(40));
        assertThat(decision.resetAfter()).isEqualTo(ofSeconds(50));
    }

    @Test
    void anUnnamedInlineLimitKeepsItsName() {
        try (App app = App.with(Reports.class).withoutWeb().start()) {
            assertThat(app.limiters().policies())
                    .extracting(Policy::name)
                    .containsExactly("method-reports-export-af6e36a6");
        }
    }

    static class Reports {
        @RateLimited(limit = 1, period = "1m", key = "global")
        public void export(String format) {}
    }

    private Decision peek(Algorithm algorithm) {
        limiters.update(policy(algorithm, 10, ofMinutes(1)).build());
        return limiters.get("p").peek("user:alice");
    }

    private byte[] key(String algorithm) {
        return ALICE.formatted(prefix, algorithm).getBytes(StandardCharsets.UTF_8);
    }
}
