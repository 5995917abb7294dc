package dev.ratelimit.core.internal.distributed.health;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.backend.SplitRequiredException;
import dev.ratelimit.core.internal.support.Futures;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A call that ends once: with its reply, a failure or its deadline. The circuit breaker hears how it ended before the caller
 * does, whose next call may depend on that.
 */
final class TimedCall<R> implements Call, Deadlines.Wait {

    private static final CompletableFuture<Reply> IN_TIME = failedFuture(new IllegalStateException("no reply is late"));

    /** Covers the error in the estimate of the backend's clock, and ends before a client stops waiting for the reply. */
    private static final long EXPIRY_GRACE_MICROS = 500_000;

    final CompletableFuture<R> result = new CompletableFuture<>();

    private final BackendConnection connection;
    private final int shard;
    private final Command command;
    private final long deadline;
    private final ReplyHandler<R> handler;
    private final @Nullable CallGroup<R> group;
    private final Runnable onEnd;
    private final ShardCircuitBreaker.State stateAtStart;
    private final AtomicBoolean hasPlace = new AtomicBoolean(true);
    private volatile boolean waitsForLock;
    private long localSentAt;

    /** It is set once, when the call ends: to {@link #IN_TIME}, or by the timeout to the future of the late reply. */
    private final AtomicReference<@Nullable CompletableFuture<Reply>> lateReply = new AtomicReference<>();

    TimedCall(
            BackendConnection connection,
            int shard,
            Command command,
            long deadline,
            ReplyHandler<R> handler,
            Runnable onEnd) {
        this.connection = connection;
        this.shard = shard;
        this.command = command;
        this.deadline = deadline;
        this.handler = handler;
        this.onEnd = onEnd;
        group = handler.group();
        stateAtStart = connection.breaker.stateOf(shard);
    }

    void send() {
        localSentAt = connection.clock.localTime();
        connection.backend.send(this);
        if (group != null) {
            group.open(connection.backlog, deadline);
        }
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
    public int callers() {
        return group == null ? 1 : 1 + group.close();
    }

    @Override
    public long sentAt() {
        return connection.clock.onShard(shard, localSentAt);
    }

    @Override
    public long expiresAt() {
        return connection.now(shard) + nanosLeft() / 1000 + EXPIRY_GRACE_MICROS;
    }

    private long nanosLeft() {
        return lastDeadline() - connection.scheduler.nanoTime();
    }

    private long lastDeadline() {
        return group == null ? deadline : deadline + group.spread();
    }

    @Override
    public void expired(long now) {
        if (isAbandoned() || nanosLeft() <= 0) {
            fail(BackendFailure.timeout(connection.name, null));
        } else { // the estimate of the backend's clock was wrong
            connection.clock.observe(shard, localSentAt, now);
            send();
        }
    }

    @Override
    public boolean isAbandoned() {
        return lateReply.get() != null;
    }

    /** It leaves its place to a call that the backend can answer. */
    @Override
    public void waitsForLock() {
        waitsForLock = true;
        givePlaceUp();
    }

    private void givePlaceUp() {
        int joined = callers() - 1;
        if (hasPlace.getAndSet(false)) {
            if (joined > 0) {
                connection.backlog.release(joined);
            }
            onEnd.run();
        }
    }

    @Override
    public void complete(Reply reply) {
        CompletableFuture<Reply> late = lateReply.compareAndExchange(null, IN_TIME);
        if (late != null) {
            late.complete(reply);
            return;
        }
        connection.breaker.callSucceeded(shard);
        givePlaceUp();
        if (reply.position() == 0) {
            connection.clock.observe(shard, localSentAt, reply.now());
        }
        answer(result, reply);
        if (group != null) {
            group.answer((member, position) -> answer(member, reply.later(position)));
        }
    }

    private void answer(CompletableFuture<R> caller, Reply reply) {
        try {
            caller.complete(handler.onReply(reply));
        } catch (RuntimeException | Error e) {
            caller.completeExceptionally(e);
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
            end(BackendFailure.causedBy(failure));
        }
    }

    @Override
    public boolean endsBy(long now) {
        if (!isAbandoned() && now - lastDeadline() >= 0) {
            CompletableFuture<Reply> late = new CompletableFuture<>();
            if (lateReply.compareAndSet(null, late)) {
                end(BackendFailure.timeout(connection.name, late));
            }
        }
        return isAbandoned();
    }

    private void end(RuntimeException failure) {
        if (failure instanceof BackendFailure && !waitsForLock) {
            connection.breaker.callFailed(shard, stateAtStart, failure);
        }
        givePlaceUp();
        recover(result, failure);
        if (group != null) {
            group.answer((member, position) ->
                    recover(member, failure instanceof BackendFailure shared ? shared.forMember(position) : failure));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the caller gets the value or the failure
    private void recover(CompletableFuture<R> caller, RuntimeException failure) {
        completedFuture(failure).thenCompose(handler::onFailure).whenComplete((value, thrown) -> {
            if (thrown == null) {
                caller.complete(value);
            } else {
                caller.completeExceptionally(thrown);
            }
        });
    }
}
