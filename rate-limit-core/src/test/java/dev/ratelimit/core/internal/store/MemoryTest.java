package dev.ratelimit.core.internal.store;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static dev.ratelimit.core.Policies.yearly;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Claim;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.EachRateAlgorithm;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.Policies;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.Race;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.internal.support.KeyDigest;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;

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
    @EachRateAlgorithm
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
    @EachRateAlgorithm
    void aFloodOfFreshKeysChangesNothingForOthers(Algorithm algorithm) {
        RateLimiter limiter = limiter(yearly("p", algorithm, 5));
        limiter.tryAcquire("spent", 5);
        limiter.tryAcquire("light", 2);
        int newcomer = 0;
        for (int round = 0; round < 100; round++) {
            flood(limiter, round + ":", 2000, 1);
            newcomer += round < 50 ? 0 : admitted(limiter, "newcomer", 1);
        }
        assertThat(newcomer).isEqualTo(5);
        assertThat(admitted(limiter, "spent", 5)).isZero();
        assertThat(admitted(limiter, "light", 5)).isEqualTo(3);
        assertThat(store.status().keys()).isLessThan(ONE_MEGABYTE / 10);
        assertThat(store.status().evictions())
                .isEqualTo(200_003 - store.status().keys());
    }

    @Test
    void aFloodOfFreshKeysFreesNoneOfTheSpentClientsThatFillMostOfTheMemory() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 5));
        int spent = 60_000;
        flood(limiter, "spent:", spent, 5);

        flood(limiter, "fresh:", 300_000, 1);

        assertThat(spent).isGreaterThan((int) store.status().keys() * 2 / 3);
        assertThat(IntStream.range(0, spent)
                        .filter(i -> limiter.peek("spent:" + i).allowed()))
                .isEmpty();
    }

    @ParameterizedTest
    @EachRateAlgorithm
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
        flood(other, "before", 1200, 1);
        flood(flooded, "k", 200_000, 5);
        flood(other, "after", 300, 1);
        for (int i = 0; i < 300; i++) {
            assertThat(other.peek("before" + i).remaining()
                            + other.peek("after" + i).remaining())
                    .isEqualTo(8);
        }
    }

    @ParameterizedTest
    @EachRateAlgorithm
    void nobodyIsRefusedForWhatOthersUsed(Algorithm algorithm) {
        RateLimiter limiter = limiter(policy(algorithm, 1, ofDays(1)));

        assertThat(IntStream.range(0, 300_000)
                        .filter(i -> limiter.tryAcquire("user:" + i).allowed())
                        .count())
                .isEqualTo(300_000);
        assertThat(store.status().evictions()).isPositive();
    }

    /** A million clients in a tenth of a 256 MB heap is 39,000 in one megabyte. */
    @ParameterizedTest
    @EachRateAlgorithm
    void onePolicyAmongTenCountsAsManyClientsAsTheManualSays(Algorithm algorithm) {
        IntStream.range(0, 9).forEach(i -> limiter(yearly("idle-" + i, algorithm, 5)));
        RateLimiter pro = limiter(yearly("p", algorithm, 2).plan("pro", 5)).forPlan("pro");
        int[] admitted = new int[39_000];

        for (int round = 0; round < 7; round++) {
            for (int client = 0; client < admitted.length; client++) {
                admitted[client] += admitted(pro, "user:" + client, 1);
                time.advance(ofMillis(1));
            }
        }

        assertThat(admitted).containsOnly(5);
        assertThat(store.status().evictions()).isZero();
    }

    @Test
    void clientsThatComeBackFitAsWellAsClientsThatComeOnce() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 5));
        int fit = 0;
        while (store.status().evictions() == 0) {
            limiter.tryAcquire("k" + fit++);
        }
        long forgotten = store.status().evictions();
        limiters.resetAll();

        for (int round = 0; round < 3; round++) {
            flood(limiter, "k", fit * 99 / 100, 1);
        }

        assertThat(store.status().evictions()).isEqualTo(forgotten);
    }

    @Test
    void anOverriddenClientIsCountedThroughCompactionAndAReset() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 5));
        limiter.override("k", Quota.of(8), ofDays(1));
        assertThat(admitted(limiter, "k", 3)).isEqualTo(3);

        flood(limiter, "other", 20_000, 1);
        assertThat(admitted(limiter, "k", 10)).isEqualTo(5);

        limiter.reset("k");
        assertThat(admitted(limiter, "k", 10)).isEqualTo(8);
    }

    @Test
    void aKeyThatIsTheDigestOfAnotherHasItsOwnCounter() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 5));
        String longKey = "k".repeat(100);
        String digest = HexFormat.of().formatHex(KeyDigest.of(longKey));
        limiter.tryAcquire(longKey);
        limiter.override(digest, Quota.of(8), ofDays(1));

        assertThat(admitted(limiter, digest, 10)).isEqualTo(8);
        assertThat(admitted(limiter, longKey, 10)).isEqualTo(4);
    }

    @Test
    void longLogsThatOutgrowTheMemoryStillAdmitExactlyTheLimit() {
        RateLimiter limiter = limiter(policy(SLIDING_WINDOW_LOG, 1000, ofDays(1)));
        int[] admitted = new int[200];

        for (int round = 0; round < 2000; round++) {
            for (int client = 0; client < admitted.length; client++) {
                admitted[client] += admitted(limiter, "user:" + client, 1);
            }
            time.advance(ofSeconds(30));
        }

        assertThat(admitted).containsOnly(1000);
    }

    @ParameterizedTest
    @EachRateAlgorithm
    void aCompactedClientIsDecidedAsIfMemoryWereAmple(Algorithm algorithm) {
        Policy policy = policy(algorithm, 70, ofSeconds(128)).plan("pro", 300).build();
        try (RateLimiters ample =
                RateLimiters.builder().timeSource(time).policy(policy).build()) {
            limiters.update(policy);
            Random random = new Random(1);
            List<Decision> charges = new ArrayList<>();
            for (int step = 0; step < 60_000; step++) {
                // Whole seconds are the points to which a compacted log of this period rounds its times.
                time.advance(ofSeconds(step % 2000 == 0 ? 1 : 0));
                int client = random.nextInt(12_000);
                String plan = client % 2 == 0 ? "pro" : null;
                long cost = random.nextInt(60);
                Decision expected = ample.get("p").forPlan(plan).tryAcquire("k" + client, cost);
                Decision actual = limiters.get("p").forPlan(plan).tryAcquire("k" + client, cost);

                assertThat(List.of(
                                actual.allowed(),
                                actual.remaining(),
                                actual.retryAfter(),
                                actual.resetAfter(),
                                actual.delay()))
                        .isEqualTo(List.of(
                                expected.allowed(),
                                expected.remaining(),
                                expected.retryAfter(),
                                expected.resetAfter(),
                                expected.delay()));
                Collections.addAll(charges, expected, actual);
                if (step >= 10_000 && step % 10 == 0) {
                    charges.subList(2 * step - 20_000, 2 * step - 19_998).forEach(ample.get("p")::refund);
                }
            }
        }
    }

    @Test
    void aFloodOfKeysTakesNoSlotFromARunningCall() {
        RateLimiter streams = limiter(Policies.concurrent("streams", 1));
        Decision running = streams.tryAcquire("k");

        flood(limiter(policy(TOKEN_BUCKET, 60, ofMinutes(1))), "other", 100_000, 1);

        assertThat(streams.peek("k").remaining()).isZero();
        running.release();
        assertThat(streams.peek("k").remaining()).isOne();
    }

    @Test
    void aCompactedBucketRemembersItsRefunds() {
        RateLimiter limiter = limiter(policy(TOKEN_BUCKET, 10, ofSeconds(10)));
        Decision first = limiter.tryAcquire("k", 5);
        Decision saved = limiter.tryAcquire("k", 5);
        first.settle(0);
        time.advance(ofSeconds(4));
        limiter.tryAcquire("k", 9);

        flood(limiter, "other", 20_000, 1);

        saved.settle(0);
        assertThat(limiter.peek("k").remaining()).isOne();
    }

    @Test
    void aCompactedBucketKeepsTheUsageOfItsOtherPlan() {
        RateLimiter base = limiter(policy(TOKEN_BUCKET, 60, ofMinutes(1)).plan("pro", 600));
        base.forPlan("pro").tryAcquire("k", 600);
        time.advance(ofSeconds(1));
        base.tryAcquire("k");

        flood(base, "other", 20_000, 1);

        assertThat(base.forPlan("pro").peek("k").remaining()).isEqualTo(10);
        assertThat(base.peek("k").remaining()).isZero();
    }

    @Test
    void aCompactedLogExpiresItsEntriesAtMostAFractionOfThePeriodLate() {
        RateLimiter limiter = limiter(policy(SLIDING_WINDOW_LOG, 2, ofSeconds(128)));
        time.advance(ofMillis(300));
        Decision first = limiter.tryAcquire("k");
        time.advance(ofSeconds(10));
        limiter.tryAcquire("k");

        flood(limiter, "other", 20_000, 1);

        assertThat(limiter.peek("k").retryAfter()).contains(ofMillis(118_700));
        assertThat(limiter.peek("k").resetAfter()).isEqualTo(ofSeconds(128));
        limiter.refund(first);
        assertThat(limiter.peek("k").remaining()).isOne();
    }

    @ParameterizedTest
    @EachRateAlgorithm
    void aResetVoidsTheRefundsOfACompactedClient(Algorithm algorithm) {
        RateLimiter limiter = limiter(yearly("p", algorithm, 10));
        Decision before = limiter.tryAcquire("k", 10);
        flood(limiter, "other", 20_000, 1);

        limiter.reset("k");
        limiter.tryAcquire("k", 10);
        limiter.refund(before);

        assertThat(limiter.peek("k").remaining()).isZero();
    }

    @Test
    void compactedClientsGoWhenTheyAreReplenishedOrReset() {
        RateLimiter limiter = limiter(policy(TOKEN_BUCKET, 1, ofMinutes(1)));
        flood(limiter, "k", 20_000, 1);
        limiter.reset("k0");
        assertThat(admitted(limiter, "k0", 2) + admitted(limiter, "k1", 2)).isOne();

        limiters.resetAll();
        assertThat(store.status().keys()).isZero();

        flood(limiter, "k", 20_000, 1);
        time.advance(ofMinutes(1));
        store.sweep();
        assertThat(store.status().keys()).isZero();
    }

    @Test
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void moreClaimsThanFitInTheMemoryAreStillDecided() {
        try (RateLimiters tiny = RateLimiters.builder()
                .maxSize(16_384)
                .policy(yearly("p", TOKEN_BUCKET, 1).build())
                .build()) {
            List<Claim> claims = IntStream.range(0, 200)
                    .mapToObj(i -> tiny.get("p").claim("k" + i, 1))
                    .toList();

            assertThat(tiny.tryAcquireAll(claims)).allMatch(Decision::allowed);
            assertThat(tiny.tryAcquireAll(claims)).allMatch(Decision::violated);
        }
    }

    @Tag("full")
    @ParameterizedTest
    @EachRateAlgorithm
    void staysExactWhileCountersExpireAndAreEvicted(Algorithm algorithm) {
        RateLimiter limiter = limiter(policy(algorithm, 250, ofSeconds(1)));
        AtomicInteger floodKey = new AtomicInteger();
        for (int round = 0; round < 6; round++) {
            time.advance(ofSeconds(2));
            int admitted = Race.run(8, 20, thread -> {
                if (thread == 0) {
                    store.sweep();
                } else if (thread == 1) {
                    flood(limiter, floodKey.incrementAndGet() + ":", 4000, 1);
                }
                return thread > 1 && limiter.tryAcquire("k", 5).allowed();
            });
            assertThat(admitted).isEqualTo(50);
        }
        assertThat(store.status().evictions()).isPositive();
    }

    @Tag("full")
    @Test
    void aSmallHeapCountsAMillionClientsAndSurvivesTenMillion() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process flood = new ProcessBuilder(
                        java,
                        "-Xmx256m",
                        "-XX:MarkSweepDeadRatio=0",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Flood.class.getName())
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(flood.waitFor(5, TimeUnit.MINUTES)).isTrue();
            String output = new String(flood.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            assertThat(output)
                    .contains("million=1000000 spent=0 newcomer=5 withinMaxSize=true")
                    .containsOnlyOnce("memory is full");
        } finally {
            flood.destroyForcibly();
        }
    }

    static final class Flood {

        public static void main(String[] args) {
            Policy policy = yearly("p", TOKEN_BUCKET, 5).build();
            try (RateLimiters limiters = RateLimiters.builder().policy(policy).build()) {
                RateLimiter limiter = limiters.get("p");
                System.getLogger("test")
                        .log(
                                System.Logger.Level.INFO,
                                "Logging is loaded ahead of the measurement, with a heap of {0} bytes",
                                Runtime.getRuntime().maxMemory());
                long before = usedHeap();
                long million = IntStream.range(0, 2_000_000)
                        .filter(i ->
                                limiter.tryAcquire("user:" + i % 1_000_000, 3).allowed())
                        .count();
                limiter.tryAcquire("spent", 5);
                flood(limiter, "ip:", 10_000_000, 1);
                flood(limiter, "長".repeat(2000), 100_000, 1);
                boolean within = usedHeap() - before <= Runtime.getRuntime().maxMemory() / 10;
                System.out.printf(
                        "million=%d spent=%d newcomer=%d withinMaxSize=%b%n",
                        million, admitted(limiter, "spent", 9), admitted(limiter, "newcomer", 9), within);
            }
        }

        private static long usedHeap() {
            System.gc();
            return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
        }

        private Flood() {}
    }
}
