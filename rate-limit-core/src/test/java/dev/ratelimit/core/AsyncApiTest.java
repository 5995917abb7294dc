package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.internal.support.Futures;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AsyncApiTest {

    @AutoClose
    private final RateLimiters limiters = RateLimiters.builder()
            .timeSource(new ManualTimeSource(Instant.EPOCH))
            .build();

    private RateLimiter limiter(Policy.Builder builder) {
        limiters.update(builder.build());
        return limiters.get("p");
    }

    /** Its one token is gone, so the nth call from now waits for n intervals. */
    private RateLimiter emptyBucket(Duration interval) {
        RateLimiter limiter = limiter(policy(TOKEN_BUCKET, 1, interval).maxWait(ofDays(366)));
        limiter.tryAcquire("k");
        return limiter;
    }

    @Test
    void acquireAsyncWaitsOutTheDelayOrFails() throws Exception {
        RateLimiter limiter = limiter(policy(LEAKY_BUCKET, 20, ofSeconds(1)).burst(2));
        long start = System.nanoTime();

        assertThat(limiter.acquireAsync("k")).isCompleted();
        assertThat(limiter.acquireAsync("k").get(10, TimeUnit.SECONDS).delay()).isEqualTo(ofMillis(50));
        assertThat(ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(ofMillis(50));
        assertThat(limiter.acquireAsync("k")
                        .handle((decision, failure) -> failure)
                        .join())
                .isInstanceOf(RateLimitExceededException.class);
    }

    @Test
    void tenThousandCallsWaitWithoutAThreadEachAndCancellingRefundsThem() {
        RateLimiter limiter = emptyBucket(ofMinutes(10));
        int threads = Thread.activeCount();

        List<CompletableFuture<Decision>> waiting =
                Stream.generate(() -> limiter.acquireAsync("k")).limit(10_000).toList();

        assertThat(waiting).noneMatch(Future::isDone);
        assertThat(Thread.activeCount()).isLessThanOrEqualTo(threads + 1);
        assertThat(limiter.peek("k").resetAfter()).isEqualTo(ofMinutes(100_010));
        waiting.forEach(call -> call.cancel(false));
        assertThat(limiter.peek("k").resetAfter()).isEqualTo(ofMinutes(10));
    }

    @Test
    void tenThousandCallsThatAreDueTogetherCompleteOnAFewThreads() throws Exception {
        RateLimiter limiter =
                limiter(policy(TOKEN_BUCKET, 1_000_000, ofSeconds(1)).burst(1).maxWait(ofSeconds(2)));
        limiter.charge("k", 500_000);
        Set<Thread> threads = ConcurrentHashMap.newKeySet();

        Futures.allOf(Stream.generate(
                                () -> limiter.acquireAsync("k").thenRun(() -> threads.add(Thread.currentThread())))
                        .limit(10_000)
                        .toList())
                .get(30, TimeUnit.SECONDS);

        // Idle threads of another test may take part.
        assertThat(threads).hasSizeBetween(1, 200);
    }

    @Test
    void continuationsThatBlockStallNobodyElse() throws Exception {
        RateLimiter limiter =
                limiter(policy(TOKEN_BUCKET, 1000, ofSeconds(1)).burst(1).maxWait(ofSeconds(2)));
        limiter.charge("k", 300);
        CompletableFuture<Void> release = new CompletableFuture<>();
        try {
            List<CompletableFuture<Void>> blocked = Stream.generate(
                            () -> limiter.acquireAsync("k").thenRun(release::join))
                    .limit(50)
                    .toList();

            assertThat(limiter.acquireAsync("k").get(10, TimeUnit.SECONDS).allowed())
                    .isTrue();
            assertThat(blocked).noneMatch(Future::isDone);
        } finally {
            release.complete(null);
        }
    }

    @Test
    void listenersHearOfAsynchronousDecisions() {
        RateLimiter limiter = limiter(policy(FIXED_WINDOW, 1, ofMinutes(1)));
        List<Decision> heard = new ArrayList<>();
        limiters.onDecision(heard::add);

        Decision first = limiter.tryAcquireAsync("k").join();
        Decision second =
                limiters.tryAcquireAllAsync(limiter.claim("k", 1)).join().get(0);

        assertThat(heard)
                .containsExactly(first, second)
                .extracting(Decision::allowed)
                .containsExactly(true, false);
    }
}
