package dev.ratelimit.core.internal.distributed;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.store.CounterCacheManager;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Reports backlogs in batches, and adopts the state that comes back. Its work follows the views that were active. */
final class UsageFlusher {

    private static final int STEPS_PER_CALL = 128;
    /** Past this, further clients are decided by Redis, which slows their callers to what Redis can take. */
    private static final int LONGEST_QUEUE = 50_000;

    private final BackendConnection link;
    private final CounterCacheManager<CachedCounter> tables;
    private final Queue<CachedCounter> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger queued = new AtomicInteger();
    private CompletableFuture<?> round = CompletableFuture.completedFuture(null);

    UsageFlusher(BackendConnection link, CounterCacheManager<CachedCounter> tables) {
        this.link = link;
        this.tables = tables;
    }

    boolean hasRoomFor(CachedCounter locked) {
        return locked.queued || queued.get() < LONGEST_QUEUE;
    }

    /** Nothing is queued while its lane is down: the views are found again when it is back. */
    void enqueue(CachedCounter locked) {
        if (!locked.queued && locked.hasBacklog() && link.isUp(link.laneOf(locked.client))) {
            locked.queued = true;
            queue.add(locked);
            queued.incrementAndGet();
        }
    }

    /** Starts a round, unless the last is still running. */
    synchronized void begin() {
        if (link.takeRecovery()) {
            tables.all().forEach(table -> table.cells().forEach(view -> withLocked(view, () -> enqueue(view))));
        }
        if (round.isDone()) {
            round = send(queued.get());
        }
    }

    /** Ends when all that is owed now has been sent, whether it arrived or not. */
    CompletableFuture<?> flush() {
        return round().thenCompose(earlier -> {
            begin();
            return round();
        });
    }

    private synchronized CompletableFuture<?> round() {
        return round;
    }

    /** One batch at a time, so that requests never wait behind a long write-back. */
    private CompletableFuture<?> send(int views) {
        int batch = STEPS_PER_CALL * Math.min(link.lanes(), 8);
        for (int left = views; left > 0; left -= batch) {
            CompletableFuture<?> sent = sendBatch(Math.min(left, batch));
            if (!sent.isDone()) {
                int rest = left - batch;
                return sent.thenCompose(done -> send(rest));
            }
        }
        return CompletableFuture.completedFuture(null);
    }

    private CompletableFuture<?> sendBatch(int views) {
        Map<Integer, List<Command.Step>> byLane = new HashMap<>();
        for (int i = 0; i < views; i++) {
            CachedCounter view = requireNonNull(queue.poll());
            queued.decrementAndGet();
            withLocked(view, () -> addStep(view, byLane));
        }
        List<CompletableFuture<?>> calls = new ArrayList<>();
        byLane.forEach((lane, steps) -> calls.add(report(lane, new Command(Command.Kind.PEEK, steps))));
        return CompletableFuture.allOf(calls.toArray(CompletableFuture[]::new));
    }

    private void addStep(CachedCounter view, Map<Integer, List<Command.Step>> byLane) {
        view.queued = false;
        int lane = link.laneOf(view.client);
        PendingUsage backlog = link.isUp(lane) ? view.takeBacklog(link.now(lane)) : null;
        if (backlog != null) {
            byLane.computeIfAbsent(lane, none -> new ArrayList<>())
                    .add(new Command.Step(backlog.limit, view.client, 0, backlog));
        }
    }

    private CompletableFuture<?> report(int lane, Command call) {
        return link.send(lane, call).handle((reply, failure) -> {
            for (int i = 0; i < call.steps().size(); i++) {
                settle(call, i, reply);
            }
            return null;
        });
    }

    /** Settles the backlog of a step, if it had one, with the reply or the lack of it. */
    void settle(Command call, int index, @Nullable Reply reply) {
        PendingUsage backlog = call.steps().get(index).backlog();
        if (backlog != null) {
            CachedCounter view = backlog.view;
            withLocked(view, () -> {
                view.settle(backlog, reply != null);
                if (reply != null) {
                    show(view, reply, index, call);
                }
                enqueue(view);
            });
        }
    }

    void show(CachedCounter locked, Reply reply, int index, Command call) {
        if (!keepsItsShare(locked)) {
            locked.see(reply, index, call);
        }
    }

    /** While the others may yet write back, Redis shows their shares as free, and using those would count them twice. */
    boolean keepsItsShare(CachedCounter locked) {
        return locked.isRationed() && link.isRecovering(link.laneOf(locked.client));
    }

    private static void withLocked(CachedCounter view, Runnable action) {
        if (view.lock()) {
            try {
                action.run();
            } finally {
                view.unlock();
            }
        }
    }
}
