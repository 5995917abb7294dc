package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.HashedKey;
import dev.ratelimit.core.internal.support.Scheduler;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The backend behind a timeout and a circuit breaker. Every call ends by its deadline, with a reply or a {@link BackendFailure}. */
final class BackendConnection {

    private static final Duration LATE_REPLY_WAIT = Duration.ofSeconds(5);

    final ShardCircuitBreaker breaker;
    final InstanceCounter instances;

    private final CounterBackend backend;
    private final BackendClock clock;
    private final Scheduler scheduler;
    private final Deadlines deadlines;
    private final long timeoutNanos;

    BackendConnection(CounterBackend backend, DistributedSettings settings, TimeSource time, Scheduler scheduler) {
        this.backend = backend;
        this.scheduler = scheduler;
        breaker = new ShardCircuitBreaker(time);
        instances = new InstanceCounter(settings.minInstances(), time);
        clock = new BackendClock(time);
        deadlines = new Deadlines(scheduler);
        timeoutNanos = settings.timeout().toNanos();
    }

    int shards() {
        return backend.shards();
    }

    int shardOf(HashedKey key) {
        return shards() == 1 ? 0 : key.group();
    }

    boolean takesOneKeyOnly(int shard) {
        return backend.takesOneKeyOnly(shard);
    }

    /** The time by a shard's clock. */
    long now(int shard) {
        return clock.now(shard);
    }

    /** The time by the clock of a key's shard. */
    long now(HashedKey key) {
        return now(shardOf(key));
    }

    boolean isDown(HashedKey key) {
        return breaker.isDown(shardOf(key));
    }

    /** Whether the shard is up, but may still lack the usage that other instances admitted during an outage. */
    boolean awaitsWriteBack(int shard) {
        return breaker.isRecovering(shard) && instances.count() > 1;
    }

    /** When a decision that starts now must stop waiting. */
    long deadline() {
        return scheduler.nanoTime() + timeoutNanos;
    }

    /** A deadline for the first of several calls that share the time up to {@code deadline}. */
    long firstPartOf(long deadline, int calls) {
        long now = scheduler.nanoTime();
        return now + (deadline - now) / calls;
    }

    CompletableFuture<Reply> send(int shard, Command command, long deadline) {
        if (breaker.isDown(shard) || deadline - scheduler.nanoTime() <= 0) {
            return failedFuture(new BackendFailure("not sent", null, null));
        }
        return sendEvenIfDown(shard, command, deadline);
    }

    CompletableFuture<Reply> sendEvenIfDown(int shard, Command command, long deadline) {
        long sentAt = clock.localTime();
        Call<Reply> call = new Call<>(shard);
        CompletableFuture<Reply> reply =
                backend.send(shard, command.sendingAt(clock.onShard(shard, sentAt)), call.inTime::isDone);
        return call.await(reply, deadline, reply, received -> {
            breaker.callSucceeded(shard);
            clock.observe(shard, sentAt, received.now());
        });
    }

    CompletableFuture<?> heartbeat() {
        return new Call<CounterBackend.Instances>(0).await(backend.heartbeat(), deadline(), null, instances::update);
    }

    /** Completes with a reply that missed its deadline, or with nothing if it fails or still has not come a while later. */
    @SuppressWarnings("FutureReturnValueIgnored") // the returned future gets the result
    CompletableFuture<Optional<Reply>> awaitLate(CompletableFuture<Reply> reply) {
        CompletableFuture<Optional<Reply>> late = new CompletableFuture<>();
        reply.whenComplete((received, failure) -> late.complete(Optional.ofNullable(received)));
        deadlines.watch(late, scheduler.nanoTime() + LATE_REPLY_WAIT.toNanos(), () -> late.complete(Optional.empty()));
        return late;
    }

    /** One call. The circuit breaker hears how it ended before the caller does, whose next call may depend on that. */
    private final class Call<T> {

        final CompletableFuture<T> inTime = new CompletableFuture<>();
        private final int shard;
        private final ShardCircuitBreaker.State stateAtStart;

        Call(int shard) {
            this.shard = shard;
            stateAtStart = breaker.stateOf(shard);
        }

        @SuppressWarnings("FutureReturnValueIgnored") // the returned future gets the result
        CompletableFuture<T> await(
                CompletableFuture<T> answer,
                long deadline,
                @Nullable CompletableFuture<Reply> lateReply,
                Consumer<T> onSuccess) {
            answer.whenComplete((result, failure) -> {
                if (inTime.isDone()) {
                    return;
                }
                if (failure == null) {
                    onSuccess.accept(result);
                    inTime.complete(result);
                } else if (Futures.unwrap(failure) instanceof SplitRequiredException) {
                    inTime.completeExceptionally(failure);
                } else {
                    fail(new BackendFailure("the call failed", failure, null));
                }
            });
            deadlines.watch(
                    inTime,
                    deadline,
                    () -> fail(new BackendFailure("no answer within rate-limit.redis.timeout", null, lateReply)));
            return inTime;
        }

        private void fail(BackendFailure failure) {
            breaker.callFailed(shard, stateAtStart, failure);
            inTime.completeExceptionally(failure);
        }
    }
}
