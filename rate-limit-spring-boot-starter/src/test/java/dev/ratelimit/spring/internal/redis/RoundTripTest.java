package dev.ratelimit.spring.internal.redis;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_COUNTER;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static dev.ratelimit.core.Policies.yearly;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Claim;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.Policies;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Race;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.distributed.DistributedSettings;
import dev.ratelimit.core.internal.distributed.DistributedStore;
import dev.ratelimit.core.internal.redis.RedisBackend;
import dev.ratelimit.core.internal.redis.ScriptClient;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.RedisServer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.mockito.AdditionalAnswers;
import org.mockito.Mockito;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** What the store costs Redis and leaves in it, on Redis's own clock. */
@Tag("full")
class RoundTripTest {

    @AutoClose
    private static final RedisServer REDIS = new RedisServer();

    private final AtomicInteger roundTrips = new AtomicInteger();
    private volatile boolean replaying;
    private final App app = App.with().withoutWeb().redis(REDIS.properties()).start();
    private final RateLimiters limiters = instance(TimeSource.system());

    private RateLimiters instance(TimeSource clock) {
        return instance(ScriptClients.of(app.bean(RedisConnectionFactory.class), ofSeconds(30)), clock);
    }

    private RateLimiters instance(ScriptClient client, TimeSource clock) {
        DistributedSettings sharing = new DistributedSettings(ofSeconds(10), OnFailure.REFUSE, 0, ofHours(1), 1);
        DistributedStore store = new DistributedStore(
                new RedisBackend(client, "own", nanos -> roundTrips.incrementAndGet()), sharing, clock, 1 << 26);
        store.start();
        roundTrips.set(0);
        return RateLimiters.builder().store((time, size) -> store).build();
    }

    @AfterEach
    void close() {
        limiters.close();
        app.close();
        REDIS.cli("FLUSHALL");
    }

    private RateLimiter limiter(Policy.Builder builder) {
        return limiter(limiters, builder);
    }

    private static RateLimiter limiter(RateLimiters of, Policy.Builder builder) {
        of.update(builder.build());
        return of.get(builder.build().name());
    }

    @Test
    void severalPoliciesAreOneRoundTrip() {
        List<Claim> claims = Policies.RATE_ALGORITHMS.stream()
                .map(algorithm ->
                        limiter(yearly(algorithm.toString(), algorithm, 5)).claim("k" + algorithm, 1))
                .toList();
        assertThat(limiters.tryAcquireAll(claims)).allMatch(Decision::allowed);
        assertThat(roundTrips).hasValue(1);
    }

    @Test
    void concurrentDecisionsShareRoundTripsAndWaitersOnOneKeyMerge() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 1_000_000));
        long reads = REDIS.calls("get");
        REDIS.cli("CLIENT", "PAUSE", "1000");
        assertThat(Race.run(64, 1, thread -> limiter.tryAcquire("k").allowed())).isEqualTo(64);
        assertThat(roundTrips).hasValueLessThan(10);
        assertThat(REDIS.calls("get") - reads).isLessThan(10);
    }

    @Test
    void groupsThatAreMergedGiveEachCallerItsOwnRemainder() {
        for (Algorithm algorithm : Policies.RATE_ALGORITHMS) {
            RateLimiter limiter = limiter(yearly("p", algorithm, 12));
            List<CompletableFuture<Decision>> calls = new ArrayList<>();
            REDIS.cli("CLIENT", "PAUSE", "10000", "WRITE");
            for (int group = 0; group < 3; group++) {
                IntStream.range(0, 5).forEach(i -> calls.add(limiter.tryAcquireAsync("k")));
                REDIS.cli("PING"); // takes longer than a group stays open
            }
            REDIS.cli("CLIENT", "UNPAUSE");

            assertThat(calls)
                    .map(call -> call.join().allowed() ? (int) call.join().remaining() : -1)
                    .containsExactly(11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, -1, -1, -1);
        }
    }

    @Test
    void mergedRequestsOnSeveralCountersAreAllOrNoneInAnyOrder() {
        for (Algorithm algorithm : Policies.RATE_ALGORITHMS) {
            RateLimiter loose = limiter(yearly("loose", FIXED_WINDOW, 100));
            RateLimiter tight = limiter(yearly("tight", algorithm, 4));
            RateLimiter shadow = limiter(yearly("shadow", TOKEN_BUCKET, 2).shadow(true));
            List<RateLimiter> order = new ArrayList<>(List.of(loose, tight, shadow));
            for (int turn = 0; turn < 3; turn++) {
                Collections.rotate(order, 1);
                String key = algorithm + "-" + turn;
                List<Claim> claims =
                        order.stream().map(each -> each.claim(key, 1)).toList();
                REDIS.cli("CLIENT", "PAUSE", "10000", "WRITE");
                List<CompletableFuture<List<Decision>>> waiting = Stream.generate(
                                () -> limiters.tryAcquireAllAsync(claims))
                        .limit(10)
                        .toList();
                REDIS.cli("CLIENT", "UNPAUSE");

                assertThat(waiting)
                        .filteredOn(call -> call.join().get(0).allowed())
                        .hasSize(4);
                assertThat(Stream.of(loose, tight, shadow))
                        .map(each -> each.peek(key).remaining())
                        .containsExactly(96L, 0L, 0L);
            }
        }
    }

    @Test
    void aSpentClientCostsAHandfulOfCallsAndStillSeesAReset() {
        for (Algorithm algorithm : Policies.RATE_ALGORITHMS) {
            RateLimiter limiter = limiter(yearly("p", algorithm, 1));
            RateLimiter second = limiter(yearly("second", algorithm, 100));
            roundTrips.set(0);
            assertThat(admitted(limiter, "k", 1000)).isOne();
            IntStream.range(0, 1000).forEach(i -> limiters.tryAcquireAll(limiter.claim("k", 1), second.claim("k", 1)));
            assertThat(roundTrips).hasValueLessThan(8);
        }
        try (RateLimiters other = instance(TimeSource.system())) {
            limiter(other, yearly("p", LEAKY_BUCKET, 1)).reset("k");
        }
        await().atMost(ofMillis(1500))
                .until(() -> limiters.get("p").tryAcquire("k").allowed());
    }

    @Test
    void keysHoldNoClientTextAndGoWhenTheClientIsReplenished() {
        for (Algorithm algorithm : Policies.RATE_ALGORITHMS) {
            limiter(yearly("long", algorithm, 3)).tryAcquire("secret-token");
            limiter(policy("short", algorithm, 3, ofMillis(200))).tryAcquire("secret-token");
        }
        assertThat(REDIS.cli("KEYS", "*").lines())
                .noneMatch(key -> key.contains("secret"))
                .allMatch(key -> !REDIS.cli("PTTL", key).equals("-1"));
        assertThat(REDIS.cli("KEYS", "own:v1:*:long:*").lines()).hasSize(5);
        await().atMost(ofSeconds(2)).until(() -> REDIS.cli("KEYS", "*:short:*").isEmpty());
    }

    @Test
    void aSubSecondExpiryDoesNotRoundToZero() {
        RateLimiter limiter = limiter(policy(TOKEN_BUCKET, 3, ofSeconds(1)).burst(1));
        assertThat(admitted(limiter, "k", 3)).isOne();
    }

    @Test
    void aLoweredLimitKeepsTheKeyForAsLongAsItCounts() {
        limiter(policy(TOKEN_BUCKET, 1000, ofHours(1))).tryAcquire("k", 10);
        assertThat(limiter(policy(TOKEN_BUCKET, 5, ofHours(1))).tryAcquire("k").allowed())
                .isFalse();
        assertThat(Long.parseLong(REDIS.cli("TTL", REDIS.cli("KEYS", "*:p:*")))).isBetween(3590L, 3600L);
    }

    @Test
    void aLogsWorkDoesNotGrowWithItsLength() {
        RateLimiter limiter = limiter(yearly("p", SLIDING_WINDOW_LOG, 3001));
        admitted(limiter, "k", 3000);
        long before = REDIS.calls("lindex");
        admitted(limiter, "k", 2);
        assertThat(REDIS.calls("lindex") - before).isLessThanOrEqualTo(8);
    }

    @Test
    void aRefundsWorkDoesNotGrowWithTheLog() {
        RateLimiter limiter = limiter(yearly("p", SLIDING_WINDOW_LOG, 3000));
        Decision first = limiter.tryAcquire("k", 3);
        admitted(limiter, "k", 1000);
        Decision middle = limiter.tryAcquire("k", 5);
        admitted(limiter, "k", 1000);
        long before = entriesWritten();

        limiter.refund(first);
        limiter.refund(middle);

        assertThat(entriesWritten() - before).isLessThan(600);
        assertThat(limiter.peek("k").remaining()).isEqualTo(1000);
    }

    private static long entriesWritten() {
        return REDIS.calls("lset") + 1000 * REDIS.calls("rpush");
    }

    @Test
    void eachStartOfTheLifecycleIsANewInstance() {
        RedisStoreLifecycle lifecycle = app.bean(RedisStoreLifecycle.class);
        Supplier<String> instances = () -> REDIS.cli("ZRANGE", "rate-limit:test:v1:{0}:_instances", "0", "-1");
        String before = instances.get();

        lifecycle.stop();
        lifecycle.start();

        assertThat(instances.get()).hasSameSizeAs(before).isNotEqualTo(before);
    }

    @Test
    void aCallThatStillRunsAfterAStopAndAStartHasItsSlotAgain() {
        RateLimiter limiter = limiter(app.limiters(), Policies.concurrent("p", 2));
        Decision running = limiter.tryAcquire("k");
        Decision ended = limiter.tryAcquire("k");
        RedisStoreLifecycle lifecycle = app.bean(RedisStoreLifecycle.class);

        lifecycle.stop();
        assertThat(REDIS.cli("KEYS", "*:p:*")).isEmpty();
        ended.release();
        lifecycle.start();

        assertThat(limiter.peek("k").remaining()).isOne();
        running.release();
        assertThat(limiter.peek("k").remaining()).isEqualTo(2);
    }

    @Test
    void aShutdownLetsRedisDecideTheCallsInFlightAndFreesTheirSlots() {
        RateLimiter slots = limiter(Policies.concurrent("slots", 1));
        REDIS.cli("CLIENT", "PAUSE", "300");
        List<CompletableFuture<Decision>> calls = IntStream.range(0, 2000)
                .mapToObj(i -> slots.tryAcquireAsync("k" + i % 1000))
                .toList();

        limiters.close();

        assertThat(calls).filteredOn(call -> call.join().allowed()).hasSize(1000);
        assertThat(REDIS.cli("KEYS", "*:slots:*")).isEmpty();
    }

    @Test
    void aDecisionThatItsExecutorRejectsIsRefunded() {
        RateLimiter rate = limiter(yearly("p", FIXED_WINDOW, 5));
        RateLimiter slots = limiter(Policies.concurrent("slots", 1));
        REDIS.cli("CLIENT", "PAUSE", "10000", "WRITE");
        CompletableFuture<List<Decision>> call =
                limiters.tryAcquireAllAsync(List.of(rate.claim("k", 5), slots.claim("k", 1)), task -> {
                    throw new RejectedExecutionException();
                });
        REDIS.cli("CLIENT", "UNPAUSE");

        assertThatThrownBy(call::join).hasCauseInstanceOf(RejectedExecutionException.class);
        assertThat(rate.peek("k").remaining()).isEqualTo(5);
        assertThat(slots.peek("k").remaining()).isOne();
    }

    @Test
    void clocksThatDifferChangeNothing() {
        try (RateLimiters ahead = instance(() -> TimeSource.system().epochMicros() + 1_000_000)) {
            RateLimiter here = limiter(policy(TOKEN_BUCKET, 1, ofMillis(900)));
            RateLimiter there = limiter(ahead, policy(TOKEN_BUCKET, 1, ofMillis(900)));
            assertThat(admitted(here, "k", 2) + admitted(there, "k", 2)).isOne();
        }
    }

    @Test
    void aRefundOrALeaseThatIsSentTwiceCountsOnce() {
        ScriptClient client = ScriptClients.of(app.bean(RedisConnectionFactory.class), ofSeconds(30));
        try (RateLimiters replayed = instance(sendingTwiceOnceReplaying(client), TimeSource.system())) {
            RateLimiter limiter = limiter(replayed, yearly("p", FIXED_WINDOW, 5));
            limiter.tryAcquire("k", 2);
            Decision decision = limiter.tryAcquire("k");
            replaying = true;
            limiter.refund(decision);
            assertThat(limiter.peek("k").remaining()).isEqualTo(3);

            RateLimiter streams = limiter(replayed, Policies.concurrent("streams", 2));
            List<Decision> running = List.of(streams.tryAcquire("k"), streams.tryAcquire("k"));
            assertThat(running).allMatch(Decision::allowed);
            running.get(0).release();
            assertThat(streams.peek("k").remaining()).isOne();
            running.get(1).release();
        }
    }

    @Test
    void aReportThatSpansTwoWindowsAndIsSentTwiceCountsOnceInEach() {
        ManualTimeSource time = new ManualTimeSource(Instant.parse("2030-01-01T00:59:00Z"));
        ScriptClient client =
                new ClockedScriptClient(ScriptClients.of(app.bean(RedisConnectionFactory.class), ofSeconds(30)), time);
        try (RateLimiters replayed = instance(sendingTwiceOnceReplaying(client), time)) {
            RateLimiter limiter = limiter(
                    replayed, policy(SLIDING_WINDOW_COUNTER, 1000, ofHours(1)).tolerance(0.1));
            limiter.tryAcquire("loads the script");
            limiter.peek("loads the script");
            limiter.tryAcquire("k", 20);
            time.advance(ofMinutes(31));
            limiter.tryAcquire("k", 3);
            replaying = true;

            assertThat(limiter.peek("k").remaining()).isEqualTo(1000 - 20 / 2 - 3);
        }
    }

    private ScriptClient sendingTwiceOnceReplaying(ScriptClient client) {
        ScriptClient twice = Mockito.mock(ScriptClient.class, AdditionalAnswers.delegatesTo(client));
        Mockito.doAnswer(call -> {
                    Object[] given = call.getRawArguments();
                    Supplier<CompletableFuture<byte[]>> send =
                            () -> client.evalSha((String) given[0], (byte[][]) given[1], (byte[][]) given[2]);
                    return replaying ? send.get().thenCompose(lost -> send.get()) : send.get();
                })
                .when(twice)
                .evalSha(Mockito.any(), Mockito.any(), Mockito.any(byte[][].class));
        return twice;
    }

    @Test
    void survivesScriptFlush() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 3));
        limiter.tryAcquire("k");
        REDIS.cli("SCRIPT", "FLUSH");
        assertThat(limiter.tryAcquire("k").remaining()).isOne();
    }

    @Test
    void anAsynchronousCallReturnsBeforeRedisAnswersAndCancellingItRefunds() {
        RateLimiter limiter = limiter(yearly("p", FIXED_WINDOW, 3));
        REDIS.cli("CLIENT", "PAUSE", "10000", "WRITE");
        CompletableFuture<Decision> cancelled = limiter.acquireAsync("k", 2);
        CompletableFuture<Decision> kept = limiter.tryAcquireAsync("k");

        assertThat(cancelled.cancel(false)).isTrue();
        REDIS.cli("CLIENT", "UNPAUSE");

        assertThat(kept.join().remaining()).isZero();
        await().until(() -> limiter.peek("k").remaining() == 2);
    }

    @Test
    void aContinuationThatBlocksOrCallsTheBlockingApiStallsNobody() {
        RateLimiter limiter = limiter(yearly("p", FIXED_WINDOW, 100));
        CompletableFuture<Void> release = new CompletableFuture<>();
        REDIS.cli("CLIENT", "PAUSE", "10000", "WRITE");
        CompletableFuture<Void> blocked = limiter.tryAcquireAsync("k").thenRun(release::join);
        CompletableFuture<Decision> nested = limiter.tryAcquireAsync("k").thenApply(first -> limiter.tryAcquire("k"));
        REDIS.cli("CLIENT", "UNPAUSE");
        try {
            await().until(nested::isDone);
            assertThat(nested.join().remaining()).isEqualTo(97);
            assertThat(blocked).isNotDone();
        } finally {
            release.complete(null);
        }
    }

    @Test
    void anInterruptedCallerIsStillDecidedByRedis() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 3));
        Thread.currentThread().interrupt();
        Decision decision = limiter.tryAcquire("k");
        assertThat(Thread.interrupted()).isTrue();
        assertThat(decision.remaining()).isEqualTo(2);
    }

    @Test
    void withinItsShareAToleratedRequestMakesNoCallAndShutdownFlushes() {
        List<Algorithm> algorithms = List.of(FIXED_WINDOW, SLIDING_WINDOW_COUNTER, TOKEN_BUCKET);
        for (Algorithm algorithm : algorithms) {
            RateLimiter limiter =
                    limiter(yearly(algorithm.toString(), algorithm, 1000).tolerance(0.1));
            IntStream.range(0, 200).forEach(key -> admitted(limiter, "k" + key, 40));
            limiter.refund(limiter.tryAcquire("k0"));
        }
        assertThat(roundTrips).hasValue(0);
        limiters.close();
        assertThat(roundTrips).hasValue(5);
        try (RateLimiters next = instance(TimeSource.system())) {
            assertThat(algorithms)
                    .map(algorithm -> limiter(next, yearly(algorithm.toString(), algorithm, 1000))
                            .peek("k0")
                            .remaining())
                    .containsOnly(960L);
        }
    }

    @Test
    void aToleratedChargeIsRefundedAfterItWasReported() {
        RateLimiter limiter = limiter(yearly("p", FIXED_WINDOW, 1000).tolerance(0.1));
        Decision decision = limiter.tryAcquire("k", 5);
        assertThat(limiter.peek("k").remaining()).isEqualTo(995);
        limiter.refund(decision);
        assertThat(limiter.peek("k").remaining()).isEqualTo(1000);
    }

    @Test
    void aToleratedChargeIsNotRefundedAfterAnotherInstanceHasResetItsKey() {
        Policy.Builder policy = yearly("p", FIXED_WINDOW, 1000).tolerance(0.1);
        RateLimiter limiter = limiter(policy);
        Decision decision = limiter.tryAcquire("k", 5);
        assertThat(limiter.peek("k").remaining()).isEqualTo(995);
        try (RateLimiters other = instance(TimeSource.system())) {
            limiter(other, policy).reset("k");
            other.get("p").charge("k", 500);
        }
        limiter.refund(decision);
        assertThat(limiter.peek("k").remaining()).isEqualTo(500);
    }

    @Test
    void settlingWithinTheToleranceMakesNoCall() {
        RateLimiter limiter = limiter(yearly("p", TOKEN_BUCKET, 1000).tolerance(0.1));
        limiter.tryAcquire("k", 20).settle(5);
        limiter.tryAcquire("k", 1).settle(10);
        assertThat(roundTrips).hasValue(0);
        assertThat(limiter.peek("k").remaining()).isEqualTo(985);
    }

    @Test
    void exactAndTolerantPoliciesTogetherAreAllOrNone() {
        RateLimiter exact = limiter(yearly("exact", SLIDING_WINDOW_LOG, 50));
        RateLimiter tolerant = limiter(yearly("tolerant", FIXED_WINDOW, 1000).tolerance(0.1));
        assertThat(Race.run(
                        8,
                        20,
                        thread -> limiters.tryAcquireAll(tolerant.claim("k", 1), exact.claim("k", 1))
                                .get(0)
                                .allowed()))
                .isEqualTo(50);
        assertThat(tolerant.peek("k").remaining()).isEqualTo(950);

        tolerant.tryAcquire("spent", 1000);
        assertThat(limiters.tryAcquireAll(tolerant.claim("spent", 1), exact.claim("spent", 1)))
                .noneMatch(Decision::allowed);
        assertThat(exact.peek("spent").remaining()).isEqualTo(50);
    }
}
