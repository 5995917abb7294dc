package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.Scheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** A timer on a manual clock. Its tasks run when the test calls {@link #runDueTasks}. */
final class ManualScheduler implements Scheduler {

    private final TimeSource time;
    private final NavigableMap<Long, List<Runnable>> tasks = new TreeMap<>();

    ManualScheduler(TimeSource time) {
        this.time = time;
    }

    @Override
    public long nanoTime() {
        return time.epochMicros() * 1000;
    }

    @Override
    public Future<?> schedule(Runnable task, long delayNanos) {
        after(delayNanos, task);
        return new CompletableFuture<>();
    }

    void after(long delayNanos, Runnable task) {
        tasks.computeIfAbsent(nanoTime() + delayNanos, due -> new ArrayList<>()).add(task);
    }

    void runDueTasks() {
        while (!tasks.isEmpty() && tasks.firstKey() <= nanoTime()) {
            tasks.pollFirstEntry().getValue().forEach(Runnable::run);
        }
    }
}
