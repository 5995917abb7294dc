package dev.ratelimit.core.internal.support;

import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LogThrottleTest {

    @ParameterizedTest
    @ValueSource(ints = {1, 5})
    void onlyTheBurstComesThroughAtOnce(int burst) {
        LogThrottle throttle = new LogThrottle(ofDays(1), burst);
        assertThat(Stream.generate(throttle::isDue).limit(100).filter(due -> due))
                .hasSize(burst);
    }
}
