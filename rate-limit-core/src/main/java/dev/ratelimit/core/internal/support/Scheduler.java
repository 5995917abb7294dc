package dev.ratelimit.core.internal.support;

import java.util.concurrent.Future;

/** A monotonic clock with a timer. Tests replace it with one that they move by hand. */
public interface Scheduler {

    long nanoTime();

    /** Runs a task after a delay. All tasks share one thread, so none may block. */
    Future<?> schedule(Runnable task, long delayNanos);

    static Scheduler system() {
        return SystemScheduler.INSTANCE;
    }
}
