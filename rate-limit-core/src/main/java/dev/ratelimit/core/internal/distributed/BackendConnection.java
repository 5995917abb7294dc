package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.HashedKey;
import dev.ratelimit.core.internal.support.Scheduler;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The backend behind a timeout and a circuit breaker. Every call ends by its deadline, with a reply or a {@link BackendFailure}. */
final class BackendConnection {

    private static final Duration LATE_REPLY_WAIT = Duration.ofSeconds(5);
    private static final String FAILED = "the call failed";
    private static final String TIMED_OUT = "no answer within rate-limit.redis.timeout";
    private static final CompletableFuture<Reply> IN_TIME = failedFuture(new IllegalStateException("no reply is late"));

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
        return new TimedCall<>(shard, command, deadline, handler).send();
    }

    CompletableFuture<Reply> sendEvenIfDown(int shard, Command command, long deadline) {
        return new TimedCall<Reply>(shard, command, deadline, reply -> reply).send();
    }

    CompletableFuture<?> heartbeat() {
        ShardCircuitBreaker.State stateAtStart = breaker.stateOf(0);
        CompletableFuture<CounterBackend.Instances> inTime = backend.heartbeat().copy();
        deadlines.watch(
                inTime, deadline(), () -> inTime.completeExceptionally(new BackendFailure(TIMED_OUT, null, null)));
        return inTime.whenComplete((counted, failure) -> {
            if (failure == null) {
                instances.update(counted);
            } else {
                breaker.callFailed(
                        0,
                        stateAtStart,
                        failure instanceof BackendFailure ? failure : new BackendFailure(FAILED, failure, null));
            }
        });
    }

    /** Completes with a reply that missed its deadline, or with nothing if it fails or still has not come a while later. */
    @SuppressWarnings("FutureReturnValueIgnored") // the returned future gets the result
    CompletableFuture<Optional<Reply>> awaitLate(CompletableFuture<Reply> reply) {
        CompletableFuture<Optional<Reply>> late = new CompletableFuture<>();
        reply.whenComplete((received, failure) -> late.complete(Optional.ofNullable(received)));
        deadlines.watch(late, scheduler.nanoTime() + LATE_REPLY_WAIT.toNanos(), () -> late.complete(Optional.empty()));
        return late;
    }

    /** The circuit breaker hears how a call ended before the caller does, whose next call may depend on that. */
    private final class TimedCall<R> implements Call, Deadlines.Wait {

        private final int shard;
        private final Command command;
        private final long deadline;
        private final ReplyHandler<R> handler;
        private final ShardCircuitBreaker.State stateAtStart;
        private final long localSentAt = clock.localTime();
        private final CompletableFuture<R> result = new CompletableFuture<>();

        /** It is set once, when the call ends: to {@link #IN_TIME}, or by the timeout to the future of the late reply. */
        private final AtomicReference<@Nullable CompletableFuture<Reply>> lateReply = new AtomicReference<>();

        TimedCall(int shard, Command command, long deadline, ReplyHandler<R> handler) {
            this.shard = shard;
            this.command = command;
            this.deadline = deadline;
            this.handler = handler;
            stateAtStart = breaker.stateOf(shard);
        }

        CompletableFuture<R> send() {
            backend.send(this);
            if (!isAbandoned()) {
                deadlines.watch(this);
            }
            return result;
        }

        @Override
        public int shard() {
            return shard;
        }

        @Override
        public Command command() {
            return command;
        }

        @Override
        public long sentAt() {
            return clock.onShard(shard, localSentAt);
        }

        @Override
        public boolean isAbandoned() {
            return lateReply.get() != null;
        }

        @Override
        public void complete(Reply reply) {
            CompletableFuture<Reply> late = lateReply.compareAndExchange(null, IN_TIME);
            if (late != null) {
                late.complete(reply);
                return;
            }
            breaker.callSucceeded(shard);
            if (reply.position() == 0) {
                clock.observe(shard, localSentAt, reply.now());
            }
            try {
                result.complete(handler.onReply(reply));
            } catch (RuntimeException | Error e) {
                result.completeExceptionally(e);
            }
        }

        @Override
        public void fail(Throwable failure) {
            CompletableFuture<Reply> late = lateReply.compareAndExchange(null, IN_TIME);
            if (late != null) {
                late.completeExceptionally(failure);
            } else if (Futures.unwrap(failure) instanceof SplitRequiredException split) {
                end(split);
            } else {
                end(new BackendFailure(FAILED, failure, null));
            }
        }

        @Override
        public boolean endsBy(long now) {
            if (!isAbandoned() && now - deadline >= 0) {
                CompletableFuture<Reply> late = new CompletableFuture<>();
                if (lateReply.compareAndSet(null, late)) {
                    end(new BackendFailure(TIMED_OUT, null, late));
                }
            }
            return isAbandoned();
        }

        @SuppressWarnings("FutureReturnValueIgnored") // the result gets the value or the failure
        private void end(RuntimeException failure) {
            if (failure instanceof BackendFailure) {
                breaker.callFailed(shard, stateAtStart, failure);
            }
            completedFuture(failure).thenCompose(handler::onFailure).whenComplete((value, thrown) -> {
                if (thrown == null) {
                    result.complete(value);
                } else {
                    result.completeExceptionally(thrown);
                }
            });
        }
    }
}
