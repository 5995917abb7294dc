package dev.ratelimit.core.internal.distributed;

import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.internal.distributed.SimulatedRedis.Fault;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SharedBanTest {

    @ParameterizedTest
    @EnumSource(names = "CONCURRENCY", mode = EnumSource.Mode.EXCLUDE)
    void aBannedClientIsToldWhenItsQuotaIsBackWithoutACall(Algorithm algorithm) {
        Fleet fleet = new Fleet(
                policy(algorithm, 2, ofDays(1))
                        .ban(3, ofMinutes(1), ofMinutes(15))
                        .build(),
                1,
                Fault.NONE);
        RateLimiter limiter = fleet.limiters.get(0);
        admitted(limiter, "k", 2);
        Duration wait = limiter.tryAcquire("k").retryAfter().orElseThrow();
        admitted(limiter, "k", 2);
        long calls = fleet.redis.calls;

        fleet.time.advance(ofMinutes(5));

        assertThat(limiter.blockedFor("k")).isEqualTo(ofMinutes(10));
        assertThat(limiter.tryAcquire("k").retryAfter()).contains(wait.minusMinutes(5));
        assertThat(fleet.redis.calls).isEqualTo(calls);
    }
}
