package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.distributed.Call;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.LongConsumer;

/**
 * Lets the commands for one server share round trips, without a timer or a thread.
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

    private final Function<CommandBatch, CompletableFuture<byte[]>> transport;
    private final MovingSlots moving;
    private final LongConsumer roundTripTimer;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Call> queue = new ArrayDeque<>();
    private int inFlight;
    private long batches;
    private long fastestRoundTrip;

    CommandBatcher(
            Function<CommandBatch, CompletableFuture<byte[]>> transport,
            MovingSlots moving,
            LongConsumer roundTripTimer) {
        this.transport = transport;
        this.moving = moving;
        this.roundTripTimer = roundTripTimer;
    }

    void submit(Call call) {
        List<Call> dropped = new ArrayList<>();
        List<CommandBatch> roundTrip;
        lock.lock();
        try {
            while (!queue.isEmpty() && queue.getFirst().isAbandoned()) {
                dropped.add(queue.removeFirst());
            }
            if (queue.size() < MAX_QUEUED) {
                queue.add(call);
            } else {
                dropped.add(call);
            }
            roundTrip = nextRoundTrip(dropped);
        } finally {
            lock.unlock();
        }
        send(roundTrip);
        dropped.forEach(CommandBatcher::reject);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the batch passes the result on
    private void send(List<CommandBatch> roundTrip) {
        if (roundTrip.isEmpty()) {
            return;
        }
        long sentAt = System.nanoTime();
        AtomicInteger unanswered = new AtomicInteger(roundTrip.size());
        for (CommandBatch batch : roundTrip) {
            transport.apply(batch).whenComplete((answer, failure) -> {
                // The next round trip goes first, because waking the callers takes about as long as a script does.
                if (unanswered.decrementAndGet() == 0) {
                    roundTripEnded(System.nanoTime() - sentAt);
                }
                if (failure == null) {
                    batch.complete(answer);
                } else {
                    batch.fail(failure);
                }
            });
        }
    }

    private void roundTripEnded(long nanos) {
        List<Call> dropped = new ArrayList<>();
        List<CommandBatch> roundTrip;
        lock.lock();
        try {
            inFlight--;
            // It may rise only slowly, so that it follows a Redis that has moved away but ignores a busy moment.
            fastestRoundTrip = Math.min(nanos, fastestRoundTrip + FAR_NANOS / 100);
            roundTrip = nextRoundTrip(dropped);
        } finally {
            lock.unlock();
        }
        send(roundTrip);
        dropped.forEach(CommandBatcher::reject);
        roundTripTimer.accept(nanos);
    }

    /**
     * Returns a batch for each shard that has commands, if a round trip may start. Abandoned commands go to {@code dropped}.
     * The caller fails them after unlocking, since that runs other code.
     */
    private List<CommandBatch> nextRoundTrip(List<Call> dropped) {
        if (queue.isEmpty() || !maySend()) {
            return List.of();
        }
        List<CommandBatch> roundTrip = new ArrayList<>();
        for (int work = 0; work < CommandBatch.MAX_STEPS && !queue.isEmpty(); ) {
            Call next = queue.removeFirst();
            if (next.isAbandoned()) {
                dropped.add(next);
            } else {
                work += batchFor(next.shard(), roundTrip).add(next);
            }
        }
        inFlight += roundTrip.isEmpty() ? 0 : 1;
        return roundTrip;
    }

    private CommandBatch batchFor(int shard, List<CommandBatch> roundTrip) {
        for (CommandBatch batch : roundTrip) {
            if (batch.shard == shard && !batch.oneKeyOnly) {
                return batch;
            }
        }
        CommandBatch batch = new CommandBatch(shard, batches++, moving.contains(shard));
        roundTrip.add(batch);
        return batch;
    }

    private boolean maySend() {
        if (fastestRoundTrip > FAR_NANOS) {
            return inFlight < MAX_IN_FLIGHT_FAR;
        }
        return inFlight == 0 || (inFlight < MAX_IN_FLIGHT_NEAR && queue.size() >= MIN_SECOND_BATCH);
    }

    private static void reject(Call call) {
        call.fail(new RejectedExecutionException("too many calls are waiting for Redis"));
    }
}
