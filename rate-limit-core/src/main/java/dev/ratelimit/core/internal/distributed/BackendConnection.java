package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.Scheduler;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;

/** The backend behind a timeout and a circuit breaker. Every call ends by its deadline, with a reply or a {@link BackendFailure}. */
final class BackendConnection {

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

    /** The time by a shard's clock. */
    long now(int shard) {
        return clock.now(shard);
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
            return failedFuture(new BackendFailure("not sent", null));
        }
        return sendEvenIfDown(shard, command, deadline);
    }

    CompletableFuture<Reply> sendEvenIfDown(int shard, Command command, long deadline) {
        long sentAt = clock.localTime();
        return call(shard, deadline, abandoned -> backend.send(shard, command, abandoned), reply -> {
            breaker.callSucceeded(shard);
            clock.observe(shard, sentAt, reply.now());
        });
    }

    CompletableFuture<?> heartbeat() {
        return call(0, deadline(), abandoned -> backend.heartbeat(), instances::update);
    }

    /** The circuit breaker hears how a call ended before the caller does, whose next call may depend on that. */
    @SuppressWarnings("FutureReturnValueIgnored") // the returned future gets the result
    private <T> CompletableFuture<T> call(
            int shard, long deadline, Function<BooleanSupplier, CompletableFuture<T>> start, Consumer<T> onSuccess) {
        ShardCircuitBreaker.State stateAtStart = breaker.stateOf(shard);
        CompletableFuture<T> inTime = new CompletableFuture<>();
        Consumer<BackendFailure> fail = failure -> {
            breaker.callFailed(shard, stateAtStart, failure);
            inTime.completeExceptionally(failure);
        };
        start.apply(inTime::isDone).whenComplete((result, failure) -> {
            if (inTime.isDone()) {
                return;
            }
            if (failure == null) {
                onSuccess.accept(result);
                inTime.complete(result);
            } else {
                fail.accept(new BackendFailure("the call failed", failure));
            }
        });
        deadlines.watch(
                inTime,
                deadline,
                () -> fail.accept(new BackendFailure("no answer within rate-limit.redis.timeout", null)));
        return inTime;
    }
}
