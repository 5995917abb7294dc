package dev.ratelimit.core.redis;

import dev.ratelimit.core.share.Call;
import dev.ratelimit.core.share.Reply;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Shares round trips without a timer or a thread. A call leaves at once while few batches are in flight; otherwise it
 * waits, and the next reply takes along everything that is waiting.
 */
final class Lane {

    /** One for Redis to run while the callers of the other wake up. More would only make the batches smaller. */
    private static final int MOST_IN_FLIGHT = 2;

    private static final int WORTH_A_TRIP = 16;
    private static final long LONG_TRIP_NANOS = 500_000;
    private static final int MOST_WAITING = 20_000;

    private final Function<Batch, CompletableFuture<byte[]>> transport;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Waiting> waiting = new ArrayDeque<>();
    private int inFlight;
    private long batches;
    private long leftAt;

    Lane(Function<Batch, CompletableFuture<byte[]>> transport) {
        this.transport = transport;
    }

    CompletableFuture<Reply> submit(Call call) {
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        Batch batch;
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
    private void send(@Nullable Batch batch) {
        if (batch == null) {
            return;
        }
        transport.apply(batch).whenComplete((reply, failure) -> {
            send(landed()); // before the waiters are woken, which takes about as long as a script
            if (failure == null) {
                batch.complete(reply);
            } else {
                batch.fail(failure);
            }
        });
    }

    private @Nullable Batch landed() {
        lock.lock();
        try {
            inFlight--;
            return nextBatch();
        } finally {
            lock.unlock();
        }
    }

    private @Nullable Batch nextBatch() {
        if (waiting.isEmpty() || !mayLeave()) {
            return null;
        }
        Batch batch = new Batch(batches++);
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
        leftAt = System.nanoTime();
        return batch;
    }

    /** Beside a batch that is about to land, a small one would cost a whole round trip's work and save little time. */
    private boolean mayLeave() {
        return inFlight == 0
                || (inFlight < MOST_IN_FLIGHT
                        && (waiting.size() >= WORTH_A_TRIP || System.nanoTime() - leftAt > LONG_TRIP_NANOS));
    }

    private record Waiting(Call call, CompletableFuture<Reply> reply) {}
}
