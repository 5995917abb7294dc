package dev.ratelimit.core.internal.distributed;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_COUNTER;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.distributed.SimulatedRedis.Fault;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The bounds of tolerance and of an outage. It prints the table that docs/tolerance.md shows. */
@Tag("full")
class SimulationTest {

    private static final int LIMIT = 10_000;
    private static final int TOLERATED = 1000;
    private static final int MINUTE = 60_000;

    private final Random random = new Random(7);

    static Stream<Arguments> fleets() {
        return Stream.of(FIXED_WINDOW, SLIDING_WINDOW_COUNTER, TOKEN_BUCKET)
                .flatMap(algorithm -> Stream.of(1, 3, 10, 100)
                        .flatMap(size -> Stream.of(Fault.values()).map(fault -> Arguments.of(algorithm, size, fault))));
    }

    private static Policy tolerant(Algorithm algorithm) {
        return policy(algorithm, LIMIT, ofSeconds(10)).tolerance(0.1).build();
    }

    /** The first instance gets the most. */
    private RateLimiter skewed(Fleet fleet) {
        return fleet.limiters.get((int) (Math.pow(random.nextDouble(), 3) * fleet.limiters.size()));
    }

    @ParameterizedTest
    @MethodSource("fleets")
    void aGreedyClientGetsAtMostTheToleranceMore(Algorithm algorithm, int size, Fault fault) {
        Fleet fleet = new Fleet(tolerant(algorithm), size, fault);
        Meter exact = new Meter(algorithm, fleet.time);
        Meter tolerant = new Meter(algorithm, fleet.time);
        fleet.run(MINUTE, () -> {
            for (int i = random.nextInt(2000) == 0 ? 3000 : 2; i > 0; i--) {
                exact.admits();
                tolerant.add(admitted(skewed(fleet), "k", 1));
            }
        });
        assertThat(tolerant.overshoot).isLessThanOrEqualTo(TOLERATED);
        // A window's tolerance comes back with each window; a bucket's is paid off, so its long-run rate is exact.
        assertThat(tolerant.total).isLessThanOrEqualTo(exact.total + (algorithm == TOKEN_BUCKET ? 1L : 6L) * TOLERATED);
        assertThat(tolerant.total).isGreaterThanOrEqualTo(exact.total - TOLERATED / 10);
        System.out.printf(
                "simulation: greedy %s n=%d %s: overshoot %.1f%%, admitted %.3f of exact%n",
                algorithm, size, fault, 100.0 * tolerant.overshoot / LIMIT, (double) tolerant.total / exact.total);
    }

    @ParameterizedTest
    @MethodSource("fleets")
    void aClientWithinItsLimitIsNotRefused(Algorithm algorithm, int size, Fault fault) {
        // Up to the very edge of the limit. A write-back whose reply is lost counts twice until it is sent again, so
        // that needs a margin.
        boolean countsTwice = fault == Fault.LOST;
        for (int spread : new int[] {1, size}) {
            Fleet fleet = new Fleet(tolerant(algorithm), size, fault);
            Meter exact = new Meter(algorithm, fleet.time);
            fleet.run(MINUTE / 2, () -> {
                int wanted = !countsTwice && random.nextInt(8000) == 0 ? LIMIT : random.nextInt(2);
                for (int i = 0; i < wanted && exact.admits(); i++) {
                    assertThat(admitted(fleet.limiters.get(random.nextInt(spread)), "k", 1))
                            .isOne();
                }
            });
            assertThat(exact.total).isGreaterThan(LIMIT);
        }
    }

    @ParameterizedTest
    @CsvSource({"1, 0.01", "3, 0.03", "10, 0.1", "100, 1"})
    void callsFollowSyncsAndNotRequests(int size, double most) {
        for (Algorithm algorithm : List.of(FIXED_WINDOW, SLIDING_WINDOW_COUNTER, TOKEN_BUCKET)) {
            Fleet fleet = new Fleet(tolerant(algorithm), size, Fault.NONE);
            int[] requests = {0};
            fleet.run(MINUTE, () -> requests[0] += admitted(skewed(fleet), "k", random.nextInt(2)));
            double callsPerRequest = (double) fleet.redis.calls / requests[0];
            assertThat(callsPerRequest).isLessThan(most);
            System.out.printf(
                    "simulation: half the limit %s n=%d: %.3f calls per request%n", algorithm, size, callsPerRequest);

            fleet.run(2100, () -> {});
            long calls = fleet.redis.calls;
            fleet.run(1000, () -> {});
            assertThat(fleet.redis.calls).as("calls for an idle key").isEqualTo(calls);
        }
    }

    @Test
    void aNewInstanceAsksRedisUntilItsPeersHaveCountedIt() {
        Fleet fleet = new Fleet(tolerant(FIXED_WINDOW), 2, Fault.NONE);
        RateLimiter newcomer = fleet.join();
        fleet.run(1000, () -> {});
        admitted(newcomer, "k", 10);
        assertThat(fleet.redis.calls).isEqualTo(10);
        fleet.run(3000, () -> {});
        admitted(newcomer, "k", TOLERATED / 3);
        assertThat(fleet.redis.calls).isEqualTo(10);
        admitted(newcomer, "k", 1);
        assertThat(fleet.redis.calls).isEqualTo(11);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 10, 100})
    void anOutageDividesWhatRemainsAndWritesItBack(int size) {
        for (Algorithm algorithm : List.of(FIXED_WINDOW, SLIDING_WINDOW_COUNTER, TOKEN_BUCKET)) {
            Fleet fleet = new Fleet(policy(algorithm, LIMIT, ofDays(1)).build(), size, Fault.NONE);
            fleet.limiters.get(0).tryAcquire("k", 4000);
            fleet.limiters.forEach(limiter -> limiter.tryAcquire("k", 0));
            fleet.redis.down = true;
            int share = (6000 + size - 1) / size;
            assertThat(fleet.limiters)
                    .map(limiter -> admitted(limiter, "k", share + 10))
                    .containsOnly(share);

            fleet.redis.down = false;
            int[] whileRecovering = {0};
            fleet.run(3000, () -> whileRecovering[0] += admitted(skewed(fleet), "k", 1));
            assertThat(whileRecovering[0]).isLessThanOrEqualTo(algorithm == TOKEN_BUCKET ? 1 : 0);
            assertThat(fleet.limiters.get(0).peek("k").remaining()).isZero();
            assertThat(fleet.limiters).map(limiter -> admitted(limiter, "k", 1)).containsOnly(0);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 10, 100})
    void aLongOutageKeepsTheRateAndLeavesNoDebtThatHasRefilled(int size) {
        Fleet fleet = new Fleet(policy(TOKEN_BUCKET, 1000, ofSeconds(10)).build(), size, Fault.NONE);
        fleet.redis.down = true;
        int[] admitted = {0};
        fleet.run(MINUTE, () -> admitted[0] += admitted(fleet.limiters.get(random.nextInt(size)), "k", 1));
        assertThat(admitted[0]).isBetween(7000 - size, 7000 + size);

        fleet.redis.down = false;
        fleet.run(2500, () -> {});
        assertThat(fleet.limiters.get(0).peek("k").resetAfter()).isBetween(ofSeconds(6), ofSeconds(10));
    }

    @ParameterizedTest
    @CsvSource({
        "1, 0, 10000, 0",
        "3, 0, 10000, 0",
        "3, 0.1, 10000, 0",
        "3, 0, 300, 0",
        "3, 0.1, 300, 0",
        "3, 0, 10000, 0.1",
        "3, 0.1, 10000, 0.1"
    })
    void repliesAfterTheTimeoutNeitherLoseNorMultiplyUsage(int size, double tolerance, int limit, double lossRate) {
        Fleet fleet = new Fleet(
                policy(FIXED_WINDOW, limit, ofDays(1)).tolerance(tolerance).build(), size, Fault.NONE, ofMillis(250));
        fleet.redis.slow = true;
        fleet.redis.lossRate = lossRate;
        List<CompletableFuture<Decision>> calls = new ArrayList<>();

        fleet.run(MINUTE, () -> {
            if (random.nextInt(50) == 0) {
                calls.add(skewed(fleet).tryAcquireAsync("k"));
            }
        });
        fleet.redis.slow = false;
        fleet.run(10_000, () -> {});

        long admitted = calls.stream().filter(call -> call.join().allowed()).count();
        assertThat(admitted).isGreaterThanOrEqualTo(Math.min(limit, calls.size()) * 9L / 10);
        assertThat(fleet.redis.totalCharged()).isBetween(admitted, admitted + fleet.redis.lostCharges);
        System.out.printf("simulation: slow n=%d limit %d: admitted %d of %d%n", size, limit, admitted, calls.size());
    }

    @Test
    void aFloodDuringAnOutageDoesNotFreeAClientThatHadReachedItsLimit() {
        Fleet fleet = new Fleet(policy(FIXED_WINDOW, 10, ofDays(1)).build(), 1, Fault.NONE);
        RateLimiter limiter = fleet.limiters.get(0);
        limiter.tryAcquire("spent", 10);
        fleet.redis.down = true;

        IntStream.range(0, 100_000).forEach(i -> limiter.tryAcquire("k" + i));

        assertThat(admitted(limiter, "spent", 1)).isZero();
    }

    @Test
    void whenRedisIsBackOnlyTheClientsShareStillApplies() {
        Fleet fleet = new Fleet(policy(FIXED_WINDOW, 100, ofDays(1)).build(), 2, Fault.NONE);
        RateLimiters instance = fleet.instances.get(0);
        instance.update(policy("strict", FIXED_WINDOW, 100, ofDays(1))
                .onFailure(OnFailure.REFUSE)
                .build());
        instance.update(policy("open", FIXED_WINDOW, 5, ofDays(1))
                .onFailure(OnFailure.ALLOW)
                .build());
        fleet.redis.down = true;
        admitted(instance.get("p"), "k", 3);
        instance.get("strict").charge("k", 1);
        instance.get("open").charge("k", 5);
        fleet.redis.down = false;
        fleet.run(500, () -> {});

        assertThat(instance.tryAcquireAll(
                        instance.get("p").claim("k", 1), instance.get("strict").claim("k", 1)))
                .allMatch(Decision::allowed);
        assertThat(admitted(instance.get("open"), "k", 1)).isZero();
    }

    /** The exact algorithm, as a judge of what was admitted. */
    private static final class Meter {

        private final Limit limit;
        private final CounterState usage;
        private final TimeSource time;
        long total;
        long overshoot;

        Meter(Algorithm algorithm, TimeSource time) {
            this.time = time;
            limit = Limit.of(tolerant(algorithm));
            usage = CounterState.empty(limit);
        }

        boolean admits() {
            boolean fits = usage.fits(limit, time.epochMicros(), 1);
            add(fits ? 1 : 0);
            return fits;
        }

        void add(int cost) {
            usage.add(limit, time.epochMicros(), cost);
            total += cost;
            overshoot = Math.max(overshoot, usage.used(limit, time.epochMicros()) - LIMIT);
        }
    }
}
