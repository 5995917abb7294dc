package dev.ratelimit.benchmarks;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;

/**
 * The least that a limiter with a shared store must do: add to each key's count there, and tell each caller its own number.
 * Callers share round trips, and those of one key share an addition. There is no clock, expiry or timeout, and callbacks run
 * on whichever thread has the reply.
 */
final class BatchingFloor {
    /** The fewest callers that are worth a round trip while another is in flight. */
    private static final int MIN_OVERLAPPING = 16;

    private final Function<List<Addition>, CompletableFuture<?>> store;
    private final int maxInFlight;
    private final Executor later;
    private Map<String, Addition> waiting = new HashMap<>();
    private int callers;
    private int inFlight;

    /** The store adds {@link #count} to the key, and sets {@link #total} to the result. */
    static final class Addition {
        final String key;
        int count;
        long total;
        private final CompletableFuture<Addition> done = new CompletableFuture<>();

        private Addition(String key) {
            this.key = key;
        }

        private boolean admits(int position) {
            long own = total - count + position;
            return own > 0 && own <= Contender.AMPLE;
        }
    }

    /** @param later starts the round trips that have had to wait. The others start on their caller's thread. */
    BatchingFloor(Function<List<Addition>, CompletableFuture<?>> store, int maxInFlight, Executor later) {
        this.store = store;
        this.maxInFlight = maxInFlight;
        this.later = later;
    }

    CompletableFuture<Boolean> ask(String key) {
        Addition addition;
        int position;
        List<Addition> batch;
        synchronized (this) {
            addition = waiting.computeIfAbsent(key, Addition::new);
            position = ++addition.count;
            callers++;
            batch = nextBatch();
        }
        if (!batch.isEmpty()) {
            send(batch);
        }
        return addition.done.thenApply(added -> added.admits(position));
    }

    private List<Addition> nextBatch() {
        if (inFlight == maxInFlight || callers < (inFlight == 0 ? 1 : MIN_OVERLAPPING)) {
            return List.of();
        }
        List<Addition> batch = new ArrayList<>(waiting.values());
        waiting = new HashMap<>();
        callers = 0;
        inFlight++;
        return batch;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the callers get the result
    private void send(List<Addition> batch) {
        store.apply(batch).whenComplete((added, failure) -> {
            List<Addition> next = ended();
            if (!next.isEmpty()) {
                later.execute(() -> send(next));
            }
            for (Addition addition : batch) {
                if (failure == null) {
                    addition.done.complete(addition);
                } else {
                    addition.done.completeExceptionally(failure);
                }
            }
        });
    }

    private synchronized List<Addition> ended() {
        inFlight--;
        return nextBatch();
    }
}
