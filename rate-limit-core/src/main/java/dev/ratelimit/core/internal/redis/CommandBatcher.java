package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.Reply;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Shares round trips without a timer or a thread. A call leaves at once if nothing is in flight; otherwise it mostly
 * waits, and the next reply takes along everything that is waiting.
 */
final class CommandBatcher {

    /** Near Redis, one batch runs while the callers of another wake up. More would only make the batches smaller. */
    private static final int MOST_IN_FLIGHT_NEAR = 2;
    /** Beside a batch that is about to land, a smaller one would cost a round trip's work and save little time. */
    private static final int WORTH_A_SECOND_TRIP = 16;
    /** Far from Redis, the time goes into travel, which batches can do side by side. */
    private static final int MOST_IN_FLIGHT_FAR = 4;

    private static final long FAR_NANOS = 500_000;
    private static final int MOST_WAITING = 20_000;

    private final Function<CommandBatch, CompletableFuture<byte[]>> transport;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Waiting> waiting = new ArrayDeque<>();
    private int inFlight;
    private long batches;
    private long quickestTrip;

    CommandBatcher(Function<CommandBatch, CompletableFuture<byte[]>> transport) {
        this.transport = transport;
    }

    CompletableFuture<Reply> submit(Command call) {
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        CommandBatch batch;
        lock.lock();
        try {
            while (!waiting.isEmpty() && waiting.getFirst().reply().isDone()) {
                waiting.removeFirst();
            }
            if (waiting.size() >= MOST_WAITING) {
                return CompletableFuture.failedFuture(new RejectedExecutionException("too many calls wait for Redis"));
            }
            waiting.add(new Waiting(call, reply));
            batch = nextBatch();
        } finally {
            lock.unlock();
        }
        send(batch);
        return reply;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the batch's waiters get the result
    private void send(@Nullable CommandBatch batch) {
        if (batch == null) {
            return;
        }
        long leftAt = System.nanoTime();
        transport.apply(batch).whenComplete((reply, failure) -> {
            // Before the waiters are woken, which takes about as long as a script.
            send(landed(System.nanoTime() - leftAt));
            if (failure == null) {
                batch.complete(reply);
            } else {
                batch.fail(failure);
            }
        });
    }

    private @Nullable CommandBatch landed(long trip) {
        lock.lock();
        try {
            inFlight--;
            // It creeps up, so that it follows a Redis that has moved but not a busy moment.
            quickestTrip = Math.min(trip, quickestTrip + FAR_NANOS / 100);
            return nextBatch();
        } finally {
            lock.unlock();
        }
    }

    private @Nullable CommandBatch nextBatch() {
        if (waiting.isEmpty() || !mayLeave()) {
            return null;
        }
        CommandBatch batch = new CommandBatch(batches++);
        while (!waiting.isEmpty() && !batch.isFull()) {
            Waiting next = waiting.removeFirst();
            if (!next.reply().isDone()) {
                batch.add(next.call(), next.reply());
            }
        }
        if (batch.isEmpty()) {
            return null;
        }
        inFlight++;

        return batch;
    }

    private boolean mayLeave() {
        if (quickestTrip > FAR_NANOS) {
            return inFlight < MOST_IN_FLIGHT_FAR;
        }
        return inFlight == 0 || (inFlight < MOST_IN_FLIGHT_NEAR && waiting.size() >= WORTH_A_SECOND_TRIP);
    }

    private record Waiting(Command call, CompletableFuture<Reply> reply) {}
}
