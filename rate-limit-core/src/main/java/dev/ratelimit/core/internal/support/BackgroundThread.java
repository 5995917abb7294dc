package dev.ratelimit.core.internal.support;

import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** A store's own thread for recurring work. It does not keep the JVM alive. */
public final class BackgroundThread implements AutoCloseable {

    private static final System.Logger LOG = System.getLogger(BackgroundThread.class.getName());

    private final ScheduledExecutorService executor;

    public BackgroundThread(String name) {
        executor = Executors.newSingleThreadScheduledExecutor(daemons(name));
    }

    public static ThreadFactory daemons(String name) {
        return task -> {
            Thread thread = new Thread(task, name);
            thread.setDaemon(true);
            // Not the loader of whichever request happened to start it, which the server would report as a leak.
            thread.setContextClassLoader(BackgroundThread.class.getClassLoader());
            return thread;
        };
    }

    @SuppressWarnings("FutureReturnValueIgnored") // close() ends the task, and it logs its own failures
    public void every(Duration interval, Runnable task) {
        Runnable undying = () -> {
            try {
                task.run();
            } catch (RuntimeException e) {
                LOG.log(Level.ERROR, "The rate limiter's background work failed", e);
            }
        };
        executor.scheduleWithFixedDelay(undying, interval.toNanos(), interval.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
        executor.shutdownNow();
    }
}
