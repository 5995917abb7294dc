package dev.ratelimit.core.internal.store;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static dev.ratelimit.core.Policies.yearly;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Race;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MemoryTest {

    private static final long ONE_MEGABYTE = 1 << 20;

    private final ManualTimeSource time = new ManualTimeSource(Instant.EPOCH);
    private final LocalStore store = new LocalStore(time, ONE_MEGABYTE);
    private final RateLimiters limiters =
            RateLimiters.builder().store((clock, size) -> store).build();

    @AfterEach
    void close() {
        limiters.close();
    }

    private RateLimiter limiter(Policy.Builder builder) {
        limiters.update(builder.build());
        return limiters.get(builder.build().name());
    }

    private static void flood(RateLimiter limiter, String prefix, int keys, long cost) {
        for (int i = 0; i < keys; i++) {
            limiter.tryAcquire(prefix + i, cost);
        }
    }

    @ParameterizedTest
    @EnumSource
    void replenishedClientsCostNothing(Algorithm algorithm) {
        flood(limiter(policy(algorithm, 5, ofSeconds(1))), "k", 100, 1);
        store.sweep();
        assertThat(store.status().keys()).isEqualTo(100);
        time.advance(ofSeconds(2));
        store.sweep();
        assertThat(store.status().keys()).isZero();
        assertThat(store.status().evictions()).isZero();
    }

    @Test
    void aSweepKeepsWhatALoweredLimitStillCounts() {
        limiter(policy(TOKEN_BUCKET, 100, ofMinutes(1))).tryAcquire("k", 10);
        RateLimiter lowered = limiter(policy(TOKEN_BUCKET, 5, ofMinutes(1)));
        time.advance(ofSeconds(12));
        store.sweep();
        assertThat(lowered.peek("k").remaining()).isOne();
    }

    @ParameterizedTest
    @EnumSource
    void aFloodOfFreshKeysChangesNothingForOthers(Algorithm algorithm) {
        RateLimiter limiter = limiter(yearly("p", algorithm, 5));
        limiter.tryAcquire("spent", 5);
        limiter.tryAcquire("light", 2);
        int newcomer = 0;
        for (int round = 0; round < 100; round++) {
            flood(limiter, round + ":", 500, 1);
            newcomer += round < 50 ? 0 : admitted(limiter, "newcomer", 1);
        }
        assertThat(newcomer).isEqualTo(5);
        assertThat(admitted(limiter, "spent", 5)).isZero();
        assertThat(admitted(limiter, "light", 5)).isEqualTo(3);
        assertThat(store.status().keys()).isLessThan(ONE_MEGABYTE / 150);
        assertThat(store.status().evictions()).isEqualTo(50_003 - store.status().keys());
    }

    @ParameterizedTest
    @EnumSource
    void aFloodOfSpentKeysHandsNoAllowanceBackAndEnds(Algorithm algorithm) {
        RateLimiter limiter = limiter(policy(algorithm, 5, ofSeconds(5)));
        int returning = 0;
        for (int round = 0; round < 10; round++) {
            returning += admitted(limiter, "returning", 10);
            flood(limiter, round + ":", 20_000, 5);
        }
        assertThat(returning).isEqualTo(5);

        limiter.reset("returning");
        store.sweep();
        assertThat(admitted(limiter, "returning", 10)).isEqualTo(5);

        time.advance(ofSeconds(10));
        assertThat(admitted(limiter, "newcomer", 10)).isEqualTo(5);
    }

    @Test
    void anEvictedClientOfALargerPlanStaysSpent() {
        RateLimiter pro = limiter(yearly("p", FIXED_WINDOW, 5).plan("pro", 50)).forPlan("pro");
        pro.tryAcquire("spent", 50);
        flood(pro, "k", 20_000, 50);
        assertThat(admitted(pro, "spent", 50)).isZero();
    }

    @Test
    void aFloodOnOnePolicyLeavesAnotherAlone() {
        RateLimiter flooded = limiter(yearly("flooded", TOKEN_BUCKET, 5));
        RateLimiter other = limiter(yearly("other", TOKEN_BUCKET, 5));
        flood(other, "before", 1200, 1); // more than its reserve
        flood(flooded, "k", 50_000, 5);
        flood(other, "after", 300, 1);
        for (int i = 0; i < 300; i++) {
            assertThat(other.peek("before" + i).remaining()
                            + other.peek("after" + i).remaining())
                    .isEqualTo(8);
        }
    }

    @Test
    void longLogsCountAgainstTheMemory() {
        RateLimiter limiter = limiter(yearly("p", SLIDING_WINDOW_LOG, 100_000));
        for (int key = 0; key < 200; key++) {
            for (int i = 0; i < 1000; i++) {
                limiter.tryAcquire("k" + key);
                time.advance(ofMillis(1));
            }
        }
        assertThat(store.status().keys()).isLessThan(ONE_MEGABYTE / 16_000);
    }

    @ParameterizedTest
    @EnumSource
    void staysExactWhileCellsExpireAndAreEvicted(Algorithm algorithm) {
        RateLimiter limiter = limiter(policy(algorithm, 250, ofSeconds(1)));
        AtomicInteger floodKey = new AtomicInteger();
        for (int round = 0; round < 20; round++) {
            time.advance(ofSeconds(2));
            int admitted = Race.run(8, 20, thread -> {
                if (thread == 0) {
                    store.sweep();
                } else if (thread == 1) {
                    flood(limiter, floodKey.incrementAndGet() + ":", 300, 1);
                }
                return thread > 1 && limiter.tryAcquire("k", 5).allowed();
            });
            assertThat(admitted).isEqualTo(50);
        }
        assertThat(store.status().evictions()).isPositive();
    }

    @Test
    void tenMillionKeysFitInASmallHeap() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process flood = new ProcessBuilder(
                        java, "-Xmx128m", "-cp", System.getProperty("java.class.path"), Flood.class.getName())
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(flood.waitFor(5, TimeUnit.MINUTES)).isTrue();
            String output = new String(flood.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            assertThat(output).contains("spent=0 newcomer=5 withinMaxSize=true").containsOnlyOnce("memory is full");
        } finally {
            flood.destroyForcibly();
        }
    }

    static final class Flood {

        public static void main(String[] args) {
            Policy policy = yearly("p", TOKEN_BUCKET, 5).build();
            try (RateLimiters limiters = RateLimiters.builder().policy(policy).build()) {
                RateLimiter limiter = limiters.get("p");
                limiter.tryAcquire("spent", 5);
                long before = usedHeap();
                flood(limiter, "ip:", 10_000_000, 1);
                flood(limiter, "長".repeat(2000), 100_000, 1);
                boolean within = usedHeap() - before <= Runtime.getRuntime().maxMemory() / 10;
                System.out.printf(
                        "spent=%d newcomer=%d withinMaxSize=%b%n",
                        admitted(limiter, "spent", 9), admitted(limiter, "newcomer", 9), within);
            }
        }

        private static long usedHeap() {
            System.gc();
            return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        }

        private Flood() {}
    }
}
