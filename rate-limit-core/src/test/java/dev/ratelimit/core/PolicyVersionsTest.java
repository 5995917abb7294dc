package dev.ratelimit.core;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PolicyVersionsTest {

    @AutoClose
    private final RateLimiters limiters = RateLimiters.builder().policy(api(1)).build();

    private final RateLimiter held = limiters.get("api");

    private static Policy api(long limit) {
        return Policy.builder("api").limit(limit).period(ofDays(365)).build();
    }

    @Test
    void aReplacedVersionKeepsItsLimitAndSharesTheCounters() {
        RateLimiter first = limiters.replace(api(2), true);
        limiters.update(api(3));
        RateLimiter second = limiters.replace(api(4), true);
        limiters.update(api(5));

        assertThat(Stream.of(first, second, held)
                        .map(limiter -> limiter.tryAcquire("k").remaining()))
                .containsExactly(2L, 3L, 2L);
    }

    @Test
    void aPolicyThatIsSwitchedOffIgnoresUpdatesOverridesAndBlocks() {
        held.override("overridden", Quota.of(0), ofHours(1));
        held.block("blocked", ofHours(1));
        limiters.replace(api(1), false);
        limiters.update(held.policy().toBuilder().limit(0).build());

        assertThat(Stream.of("overridden", "blocked", "other"))
                .allMatch(key -> held.tryAcquire(key).unlimited());
        limiters.replace(api(1), true);
        assertThat(Stream.of("overridden", "blocked", "other")
                        .map(key -> held.tryAcquire(key).allowed()))
                .containsExactly(false, false, true);
    }

    @Test
    void aRemovedPolicyAdmitsEverythingUntilItIsAddedAgain() {
        RateLimiter underWay = limiters.replace(api(1), true);
        underWay.tryAcquire("k");
        limiters.remove("api");

        assertThat(limiters.policies()).isEmpty();
        assertThat(held.tryAcquire("k").unlimited()).isTrue();
        assertThat(underWay.tryAcquire("k").allowed()).isFalse();
        limiters.update(api(2));
        assertThat(held.tryAcquire("k").remaining()).isZero();
    }
}
