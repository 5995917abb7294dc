package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.HashedKey;
import dev.ratelimit.core.internal.support.Scheduler;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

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
        return send(shard, command, deadline, reply -> reply);
    }

    <R> CompletableFuture<R> send(int shard, Command command, long deadline, ReplyHandler<R> handler) {
        if (breaker.isDown(shard) || deadline - scheduler.nanoTime() <= 0) {
            return handler.onFailure(new BackendFailure("not sent", null, null));
        }
        return start(shard, command, deadline, handler);
    }

    CompletableFuture<Reply> sendEvenIfDown(int shard, Command command, long deadline) {
        return start(shard, command, deadline, reply -> reply);
    }

    private <R> CompletableFuture<R> start(int shard, Command command, long deadline, ReplyHandler<R> handler) {
        TimedCall<R> call = new TimedCall<>(breaker, clock, shard, command, deadline, handler);
        backend.send(call);
        if (!call.result.isDone()) {
            deadlines.watch(call);
        }
        return call.result;
    }

    CompletableFuture<?> heartbeat() {
        ShardCircuitBreaker.State stateAtStart = breaker.stateOf(0);
        CompletableFuture<CounterBackend.Instances> inTime = backend.heartbeat().copy();
        deadlines.watch(inTime, deadline(), () -> inTime.completeExceptionally(BackendFailure.timeout(null)));
        return inTime.whenComplete((counted, failure) -> {
            if (failure == null) {
                instances.update(counted);
            } else {
                breaker.callFailed(
                        0,
                        stateAtStart,
                        failure instanceof BackendFailure ? failure : BackendFailure.causedBy(failure));
            }
        });
    }

    /** Blocks until no call is in flight, or the time is up. One call can lead to another, so there is no fixed set to wait for. */
    void awaitCalls(Duration most) {
        long end = scheduler.nanoTime() + most.toNanos();
        while (!deadlines.isEmpty() && end - scheduler.nanoTime() > 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** Completes with a reply that missed its deadline, or with nothing if it fails or still has not come a while later. */
    @SuppressWarnings("FutureReturnValueIgnored") // the returned future gets the result
    CompletableFuture<Optional<Reply>> awaitLate(CompletableFuture<Reply> reply) {
        CompletableFuture<Optional<Reply>> late = new CompletableFuture<>();
        reply.whenComplete((received, failure) -> late.complete(Optional.ofNullable(received)));
        deadlines.watch(late, scheduler.nanoTime() + LATE_REPLY_WAIT.toNanos(), () -> late.complete(Optional.empty()));
        return late;
    }
}
