package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets the commands for one server share round trips, without a timer or a thread.
 *
 * <p>A command waits only while a round trip is in flight. If none is, the command leaves at once, so a lone request pays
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

    private final Function<CommandBatch, CompletableFuture<byte[]>> transport;
    private final MovingSlots moving;
    private final LongConsumer roundTripTimer;
    private final ReentrantLock lock = new ReentrantLock();
    private final Deque<Call> queue = new ArrayDeque<>();
    private volatile int shards = 1;
    private int inFlight;
    private long roundTrips;
    private long fastestRoundTrip;

    CommandBatcher(
            Function<CommandBatch, CompletableFuture<byte[]>> transport,
            MovingSlots moving,
            LongConsumer roundTripTimer) {
        this.transport = transport;
        this.moving = moving;
        this.roundTripTimer = roundTripTimer;
    }

    /** A round trip may have as many batches as the server has shards. */
    void serve(int shards) {
        this.shards = shards;
    }

    void submit(Call call) {
        List<Call> dropped = new ArrayList<>();
        RoundTrip next;
        lock.lock();
        try {
            while (!queue.isEmpty() && queue.getFirst().isAbandoned()) {
                dropped.add(queue.removeFirst());
            }
            queue.add(call);
            next = nextRoundTrip(dropped);
        } finally {
            lock.unlock();
        }
        send(next);
        dropped.forEach(CommandBatcher::reject);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the batch passes the result on
    private void send(@Nullable RoundTrip roundTrip) {
        if (roundTrip == null) {
            return;
        }
        long sentAt = System.nanoTime();
        for (CommandBatch batch : roundTrip.batches) {
            transport.apply(batch).whenComplete((answer, failure) -> {
                // The next round trip goes first, because waking the callers takes about as long as a script does.
                if (roundTrip.endsWithBatch()) {
                    roundTripEnded(roundTrip, System.nanoTime() - sentAt);
                }
                if (failure == null) {
                    ContinuationExecutor.INSTANCE.gather(() -> batch.complete(answer));
                } else {
                    batch.fail(failure);
                }
            });
        }
    }

    private void roundTripEnded(RoundTrip ended, long nanos) {
        List<Call> dropped = new ArrayList<>();
        RoundTrip next;
        lock.lock();
        try {
            inFlight--;
            // It may rise only slowly, so that it follows a Redis that has moved away but ignores a busy moment.
            fastestRoundTrip = Math.min(ended.networkNanos(nanos), fastestRoundTrip + FAR_NANOS / 100);
            next = nextRoundTrip(dropped);
        } finally {
            lock.unlock();
        }
        send(next);
        dropped.forEach(CommandBatcher::reject);
        roundTripTimer.accept(nanos);
    }

    /** Abandoned commands go to {@code dropped}. The caller fails them after unlocking, since that runs other code. */
    private @Nullable RoundTrip nextRoundTrip(List<Call> dropped) {
        if (queue.isEmpty() || !maySend()) {
            return null;
        }
        RoundTrip roundTrip = new RoundTrip(roundTrips++, shards, moving);
        while (!queue.isEmpty()) {
            if (queue.getFirst().isAbandoned()) {
                dropped.add(queue.removeFirst());
            } else if (roundTrip.add(queue.getFirst())) {
                queue.removeFirst();
            } else {
                break;
            }
        }
        if (roundTrip.batches.isEmpty()) {
            return null;
        }
        inFlight++;
        return roundTrip;
    }

    private boolean maySend() {
        if (fastestRoundTrip > FAR_NANOS) {
            return inFlight < MAX_IN_FLIGHT_FAR;
        }
        return inFlight == 0 || (inFlight < MAX_IN_FLIGHT_NEAR && queue.size() >= MIN_SECOND_BATCH);
    }

    private static void reject(Call call) {
        call.fail(new RejectedExecutionException("the call timed out before it was sent"));
    }
}
