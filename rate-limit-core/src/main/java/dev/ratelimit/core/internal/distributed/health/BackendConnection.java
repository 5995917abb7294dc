package dev.ratelimit.core.internal.distributed.health;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.backend.BackendName;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.CounterBackend;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.HashedKey;
import dev.ratelimit.core.internal.support.LogThrottle;
import dev.ratelimit.core.internal.support.Scheduler;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * The backend behind a timeout and a circuit breaker. Every call ends by its deadline, with a reply or a {@link
 * BackendFailure}.
 */
public final class BackendConnection {

    private static final System.Logger LOG = System.getLogger(BackendConnection.class.getName());

    /** How long past its deadline a call may wait in the backlog, as long as the backend is healthy. */
    private static final Duration BACKLOG_PATIENCE = Duration.ofSeconds(1);

    public final BackendName name;
    public final ShardCircuitBreaker breaker;
    public final InstanceCounter instances;
    final CounterBackend backend;
    final BackendClock clock;
    final Scheduler scheduler;
    final Backlog backlog = new Backlog();

    private final LogThrottle overloadWarnings = new LogThrottle(Duration.ofMinutes(1));
    private final OutageLog outages;
    private final Deadlines deadlines;
    private final long timeoutNanos;
    private volatile long lastWaitEnded;

    public BackendConnection(
            CounterBackend backend, Duration timeout, int minInstances, TimeSource time, Scheduler scheduler) {
        this.backend = backend;
        this.scheduler = scheduler;
        name = backend.name();
        outages = new OutageLog(name, backend::lastingFault);
        breaker = new ShardCircuitBreaker(time, outages);
        instances = new InstanceCounter(minInstances, time);
        clock = new BackendClock(time);
        deadlines = new Deadlines(scheduler);
        timeoutNanos = timeout.toNanos();
        lastWaitEnded = scheduler.nanoTime() - timeoutNanos;
    }

    public CompletableFuture<?> connect() {
        outages.stopped = false;
        return backend.connect();
    }

    public void disconnect() {
        outages.stopped = true;
        backend.disconnect();
    }

    public int shards() {
        return backend.shards();
    }

    public int shardOf(HashedKey key) {
        return shards() == 1 ? 0 : key.group();
    }

    public boolean takesOneKeyOnly(int shard) {
        return backend.takesOneKeyOnly(shard);
    }

    /** The time by a shard's clock. */
    public long now(int shard) {
        return clock.now(shard);
    }

    /** The time by the clock of a key's shard. */
    public long now(HashedKey key) {
        return now(shardOf(key));
    }

    public boolean isDown(HashedKey key) {
        return breaker.isDown(shardOf(key));
    }

    /** Whether the shard is up, but may still lack the usage that other instances admitted during an outage. */
    public boolean awaitsWriteBack(int shard) {
        return breaker.isRecovering(shard) && instances.count() > 1;
    }

    /** When a decision that starts now must stop waiting. */
    public long deadline() {
        return scheduler.nanoTime() + timeoutNanos;
    }

    /** A deadline for the first of several calls that share the time up to {@code deadline}. */
    public long firstPartOf(long deadline, int calls) {
        long now = scheduler.nanoTime();
        return now + (deadline - now) / calls;
    }

    public CompletableFuture<Reply> send(int shard, Command command, long deadline) {
        return send(shard, command, deadline, reply -> reply);
    }

    public <R> CompletableFuture<R> send(int shard, Command command, long deadline, ReplyHandler<R> handler) {
        // A decision of several calls may have spent its time in the backlog, which is not the backend's fault.
        long until = lastWaitEnded - (deadline - timeoutNanos) > 0 && isUp(shard) ? deadline() : deadline;
        if (breaker.isDown(shard) || until - scheduler.nanoTime() <= 0) {
            return handler.onFailure(BackendFailure.notSent());
        }
        Runnable place = backlog.tryTakePlace();
        return place != null
                ? start(shard, command, until, handler, place)
                : sendInTurn(shard, command, until, handler);
    }

    private boolean isUp(int shard) {
        return breaker.stateOf(shard) == ShardCircuitBreaker.State.UP;
    }

    /** The timeout starts again when the call's turn comes. */
    private <R> CompletableFuture<R> sendInTurn(int shard, Command command, long deadline, ReplyHandler<R> handler) {
        Backlog.Turn turn = backlog.await(shard, shards(), command);
        deadlines.watch(now -> {
            if (!turn.place.isDone() && now - deadline >= (isUp(shard) ? BACKLOG_PATIENCE.toNanos() : 0)) {
                turn.giveUp();
            }
            return turn.place.isDone();
        });
        return turn.place.thenCompose(place -> {
            if (place.isPresent() && !breaker.isDown(shard)) {
                lastWaitEnded = scheduler.nanoTime();
                return start(shard, command, deadline(), handler, place.get());
            }
            place.ifPresent(Runnable::run);
            return handler.onFailure(isUp(shard) ? overloaded() : BackendFailure.notSent());
        });
    }

    private BackendFailure overloaded() {
        if (overloadWarnings.isDue()) {
            LOG.log(Level.WARNING, "More calls of the rate limiter are waiting than {0} can take, so some fail", name);
        }
        return BackendFailure.overloaded();
    }

    public CompletableFuture<Reply> sendEvenIfDown(int shard, Command command, long deadline) {
        return start(shard, command, deadline, reply -> reply, () -> {});
    }

    private <R> CompletableFuture<R> start(
            int shard, Command command, long deadline, ReplyHandler<R> handler, Runnable onEnd) {
        TimedCall<R> call = new TimedCall<>(this, shard, command, deadline, handler, onEnd);
        call.send();
        if (!call.result.isDone()) {
            deadlines.watch(call);
        }
        return call.result;
    }

    public CompletableFuture<CounterBackend.Instances> heartbeat() {
        ShardCircuitBreaker.State stateAtStart = breaker.stateOf(0);
        return withTimeout(backend.heartbeat()).whenComplete((counted, failure) -> {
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

    <T> CompletableFuture<T> withTimeout(CompletableFuture<T> answer) {
        CompletableFuture<T> inTime = answer.copy();
        deadlines.watch(inTime, deadline(), () -> inTime.completeExceptionally(BackendFailure.timeout(name, null)));
        return inTime;
    }

    /** Blocks until no call is in flight, or the time is up. One call can lead to another, so there is no fixed set to wait for. */
    public void awaitCalls(Duration most) {
        long end = scheduler.nanoTime() + most.toNanos();
        while (!deadlines.isEmpty() && end - scheduler.nanoTime() > 0) {
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** Completes with the late reply of a call that has failed, or with nothing if none has come a while later. */
    @SuppressWarnings("FutureReturnValueIgnored") // the returned future gets the result
    public CompletableFuture<Optional<Reply>> awaitLate(Throwable callFailure) {
        CompletableFuture<Reply> reply =
                Futures.unwrap(callFailure) instanceof BackendFailure failed ? failed.lateReply : null;
        if (reply == null) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        CompletableFuture<Optional<Reply>> late = new CompletableFuture<>();
        reply.whenComplete((received, failure) -> late.complete(Optional.ofNullable(received)));
        deadlines.watch(
                late, scheduler.nanoTime() + backend.lateReplyWait().toNanos(), () -> late.complete(Optional.empty()));
        return late;
    }
}
