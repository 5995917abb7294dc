package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.Reply;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets the commands for one shard share round trips, without a timer or a thread.
 *
 * <p>A command waits only while a batch is in flight. If none is, the command leaves at once, so a lone request pays
 * nothing for batching. Otherwise it joins the queue, and the end of that round trip sends what has gathered. No command
 * is left behind, because queueing and the end of a round trip take the same lock, and both send whatever may leave.
 * Batches therefore grow by themselves when load rises or Redis slows down.
 */
final class CommandBatcher {

    /** With a nearby Redis, one batch runs while the callers of another wake up. More would only make the batches smaller. */
    private static final int MAX_IN_FLIGHT_NEAR = 2;

    /** A smaller second batch would cost the work of a round trip and save little time. */
    private static final int MIN_SECOND_BATCH = 16;

    /** With a distant Redis, most of the time is spent on the network, where batches can overlap. */
    private static final int MAX_IN_FLIGHT_FAR = 4;

    private static final long FAR_NANOS = 500_000;
    private static final int MAX_QUEUED = 20_000;

    /** After this long, a batch with several keys finds out whether the slot is still being moved. */
    private static final long ONE_KEY_NANOS = 1_000_000_000;

    private final Function<CommandBatch, CompletableFuture<byte[]>> transport;
    private final LongConsumer roundTripTimer;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Queued> queue = new ArrayDeque<>();
    private volatile boolean moving;
    private volatile long movingSince;
    private int inFlight;
    private long batches;
    private long fastestRoundTrip;

    CommandBatcher(Function<CommandBatch, CompletableFuture<byte[]>> transport, LongConsumer roundTripTimer) {
        this.transport = transport;
        this.roundTripTimer = roundTripTimer;
    }

    /** While a slot is being moved, its keys are on two servers, and Redis rejects a script that has several. */
    void slotIsMoving() {
        movingSince = System.nanoTime();
        moving = true;
    }

    boolean takesOneKeyOnly() {
        return moving && System.nanoTime() - movingSince < ONE_KEY_NANOS;
    }

    CompletableFuture<Reply> submit(Command command, BooleanSupplier abandoned) {
        Queued queued = new Queued(command, abandoned, new CompletableFuture<>());
        List<Queued> dropped = new ArrayList<>();
        CommandBatch batch;
        lock.lock();
        try {
            while (!queue.isEmpty() && queue.getFirst().abandoned().getAsBoolean()) {
                dropped.add(queue.removeFirst());
            }
            if (queue.size() < MAX_QUEUED) {
                queue.add(queued);
            } else {
                dropped.add(queued);
            }
            batch = nextBatch(dropped);
        } finally {
            lock.unlock();
        }
        send(batch);
        dropped.forEach(Queued::fail);
        return queued.reply();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the batch passes the result on
    private void send(@Nullable CommandBatch batch) {
        if (batch == null) {
            return;
        }
        long sentAt = System.nanoTime();
        transport.apply(batch).whenComplete((answer, failure) -> {
            // The next batch goes first, because waking the callers takes about as long as a script does.
            roundTripEnded(System.nanoTime() - sentAt);
            if (failure == null) {
                batch.complete(answer);
            } else {
                batch.fail(failure);
            }
        });
    }

    private void roundTripEnded(long nanos) {
        List<Queued> dropped = new ArrayList<>();
        CommandBatch batch;
        lock.lock();
        try {
            inFlight--;
            // It may rise only slowly, so that it follows a Redis that has moved away but ignores a busy moment.
            fastestRoundTrip = Math.min(nanos, fastestRoundTrip + FAR_NANOS / 100);
            batch = nextBatch(dropped);
        } finally {
            lock.unlock();
        }
        send(batch);
        dropped.forEach(Queued::fail);
        roundTripTimer.accept(nanos);
    }

    /** Abandoned commands go to {@code dropped}. The caller fails them after unlocking, since that runs other code. */
    private @Nullable CommandBatch nextBatch(List<Queued> dropped) {
        if (queue.isEmpty() || !maySend()) {
            return null;
        }
        CommandBatch batch = new CommandBatch(batches++, takesOneKeyOnly());
        while (!queue.isEmpty() && !batch.isFull()) {
            Queued next = queue.removeFirst();
            if (next.abandoned().getAsBoolean()) {
                dropped.add(next);
            } else {
                batch.add(next.command(), next.reply());
            }
        }
        if (batch.isEmpty()) {
            return null;
        }
        inFlight++;
        return batch;
    }

    private boolean maySend() {
        if (fastestRoundTrip > FAR_NANOS) {
            return inFlight < MAX_IN_FLIGHT_FAR;
        }
        return inFlight == 0 || (inFlight < MAX_IN_FLIGHT_NEAR && queue.size() >= MIN_SECOND_BATCH);
    }

    private record Queued(Command command, BooleanSupplier abandoned, CompletableFuture<Reply> reply) {

        void fail() {
            reply.completeExceptionally(new RejectedExecutionException("too many calls are waiting for Redis"));
        }
    }
}
