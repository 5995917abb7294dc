package dev.ratelimit.core.internal.distributed;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.Policies;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.interpreter.MemoryBackend;
import dev.ratelimit.core.internal.interpreter.MemoryTable;
import java.time.Instant;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Callers that share a call, in front of a backend that runs its calls only when the test says so. */
class CallGroupTest {

    private final ManualTimeSource time = new ManualTimeSource(Instant.EPOCH.plus(ofHours(24)));
    private final ManualScheduler scheduler = new ManualScheduler(time);
    private final MemoryTable table = new MemoryTable();
    private final Queue<Call> queue = new ConcurrentLinkedQueue<>();
    private final MemoryBackend backend = new MemoryBackend(table, time) {
        @Override
        public void send(Call call) {
            queue.add(call);
        }
    };
    private final DistributedStore store = new DistributedStore(
            backend,
            new DistributedSettings(ofMillis(250), OnFailure.LOCAL, 0, ofMillis(100), 1),
            time,
            1 << 20,
            scheduler);
    private final RateLimiters limiters =
            RateLimiters.builder().store((clock, size) -> store).build();
    private final RateLimiter limiter =
            limiter(limiters, policy(FIXED_WINDOW, 10, ofHours(1)).build());

    private static RateLimiter limiter(RateLimiters limiters, Policy policy) {
        limiters.update(policy);
        return limiters.get(policy.name());
    }

    private CompletableFuture<Decision> call(long cost) {
        return limiter.tryAcquireAsync("k", cost);
    }

    private List<CompletableFuture<Decision>> calls(int count) {
        return Stream.generate(() -> call(1)).limit(count).toList();
    }

    private Reply run(Call call) {
        return table.run(1, call.command(), call.callers(), time.epochMicros());
    }

    private void runAll() {
        for (Call call; (call = queue.poll()) != null; ) {
            call.complete(run(call));
        }
    }

    private long remaining() {
        CompletableFuture<Decision> asked = call(0);
        runAll();
        return asked.join().remaining();
    }

    private static List<Object> describe(Decision decision) {
        return List.of(
                decision.allowed(),
                decision.remaining(),
                decision.retryAfter(),
                decision.resetAfter(),
                decision.delay());
    }

    @Test
    void eachCallerIsDecidedAsTheLocalStoreWouldDecideItInTurn() {
        Random random = new Random(1);
        try (RateLimiters local = RateLimiters.builder().timeSource(time).build()) {
            for (Algorithm algorithm : Policies.RATE_ALGORITHMS) {
                for (boolean shadow : List.of(false, true)) {
                    Policy policy = policy("s" + shadow, algorithm, 20, ofSeconds(10))
                            .shadow(shadow)
                            .build();
                    RateLimiter shared = limiter(limiters, policy);
                    RateLimiter model = limiter(local, policy);
                    for (int round = 0; round < 50; round++) {
                        long cost = random.nextInt(4);
                        List<CompletableFuture<Decision>> group = Stream.generate(
                                        () -> shared.tryAcquireAsync("k", cost))
                                .limit(1 + random.nextInt(9))
                                .toList();
                        assertThat(queue).hasSize(1);
                        runAll();
                        group.forEach(call -> assertThat(describe(call.join()))
                                .as("%s", algorithm)
                                .isEqualTo(describe(model.tryAcquire("k", cost))));
                        time.advance(ofMillis(1000 + random.nextInt(2000)));
                    }
                }
            }
        }
    }

    @Test
    void nobodyOvertakesAnotherRequest() {
        List<CompletableFuture<Decision>> calls = List.of(call(1), call(1), call(5), call(1), call(1));
        assertThat(queue).map(Call::callers).containsExactly(2, 1, 2);
        runAll();
        assertThat(calls).map(call -> call.join().remaining()).containsExactly(9L, 8L, 3L, 2L, 1L);
    }

    @Test
    void nobodyOvertakesARefund() {
        CompletableFuture<Decision> reserved = call(9);
        runAll();
        CompletableFuture<Decision> before = call(1);
        reserved.join().settle(0);
        CompletableFuture<Decision> after = call(1);
        runAll();
        assertThat(before.join().remaining()).isZero();
        assertThat(after.join().remaining()).isEqualTo(8);
    }

    @Test
    void nobodyJoinsACallThatHasLeftOrHasWaited() {
        calls(2);
        assertThat(queue.element().callers()).isEqualTo(2);
        calls(3);
        time.advance(ofMillis(2));
        calls(4);
        assertThat(queue).map(Call::callers).containsExactly(2, 3, 4);
    }

    @Test
    void aCancelledCallerGivesBackOnlyItsOwnCost() {
        List<CompletableFuture<Decision>> calls = calls(4);
        calls.get(0).cancel(false);
        calls.get(2).cancel(false);
        runAll();
        assertThat(calls.get(3).join().allowed()).isTrue();
        assertThat(remaining()).isEqualTo(8);
    }

    @Test
    void theLastCallerGetsItsWholeTimeout() {
        CompletableFuture<Decision> first = call(1);
        time.advance(ofNanos(500_000));
        CompletableFuture<Decision> last = call(1);
        time.advance(ofNanos(249_600_000));
        scheduler.runDueTasks();
        assertThat(last).isNotDone();
        time.advance(ofMillis(10));
        scheduler.runDueTasks();
        assertThat(List.of(first, last)).allMatch(CompletableFuture::isDone);
    }

    @Test
    void afterATimeoutTheFallbackDecidesEachCallerAndALateReplyMakesEachCountOnce() {
        CompletableFuture<Decision> earlier = call(7);
        runAll();
        assertThat(earlier.join().allowed()).isTrue();
        List<CompletableFuture<Decision>> calls = calls(5);
        Call late = queue.remove();
        Reply reply = run(late);
        time.advance(ofMillis(260));
        scheduler.runDueTasks();
        assertThat(calls).map(call -> call.join().allowed()).containsExactly(true, true, true, false, false);

        late.complete(reply);
        runAll();
        assertThat(remaining()).isZero();
        earlier.join().settle(0);
        runAll();
        assertThat(remaining()).isEqualTo(7);
    }

    @Test
    void eachCallerTakesAPlaceOfTheBacklogAndGivesItBack() {
        RateLimiter ample =
                limiter(limiters, policy(FIXED_WINDOW, 100_000, ofHours(1)).build());
        for (int round = 0; round < 2; round++) {
            List<CompletableFuture<Decision>> flood = Stream.generate(() -> ample.tryAcquireAsync("k"))
                    .limit(2000)
                    .toList();
            assertThat(queue.stream().mapToInt(Call::callers).sum()).isEqualTo(1024 + 256);
            runAll();
            assertThat(flood).allMatch(call -> call.join().allowed());
        }
    }

    @Test
    void blockingCallersAreAllWokenAndNoCallbackRunsOnTheBackendsThread() throws InterruptedException {
        CompletableFuture<Thread> callback = new CompletableFuture<>();
        Queue<Long> remaining = new ConcurrentLinkedQueue<>();
        calls(1);
        var unused = call(1).thenRun(() -> callback.complete(Thread.currentThread()));
        List<Thread> callers = Stream.generate(() ->
                        new Thread(() -> remaining.add(limiter.tryAcquire("k").remaining())))
                .limit(4)
                .toList();
        callers.forEach(Thread::start);
        await().pollInterval(ofMillis(5))
                .until(() -> callers.stream().allMatch(caller -> caller.getState() == Thread.State.WAITING));
        assertThat(queue).hasSize(1);

        new Thread(this::runAll, "backend").start();
        for (Thread caller : callers) {
            caller.join();
        }
        assertThat(remaining).containsExactlyInAnyOrder(7L, 6L, 5L, 4L);
        assertThat(callback.join().getName()).startsWith("rate-limit-continuation");
    }
}
