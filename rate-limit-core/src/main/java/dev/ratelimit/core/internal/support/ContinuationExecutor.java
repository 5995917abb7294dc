package dev.ratelimit.core.internal.support;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Completes the futures that users hold, so that their continuations never run on the timer's thread or a backend
 * client's, where one that blocks would stop all decisions.
 *
 * <p>One thread is enough while continuations are short, however many are due at once. If tasks are waiting and the
 * threads get through them only slowly, then continuations are blocking, and the number of threads is doubled.
 */
public final class ContinuationExecutor implements Executor {

    public static final ContinuationExecutor INSTANCE = new ContinuationExecutor();

    private static final int MAX_THREADS = 1024;
    private static final long CHECK_INTERVAL_NANOS = 5_000_000;

    /** A thread that finishes fewer tasks than this between two checks is taken to be blocked. */
    private static final int MIN_TASKS_PER_CHECK = 5;

    /** The pool's own queue would take two locks for each task, which cost more than most continuations do. */
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    private final Executor threads = new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE, // takePlace() bounds the threads
            5,
            TimeUnit.SECONDS,
            new SynchronousQueue<>(),
            BackgroundThread.daemons("rate-limit-continuation"));

    private final AtomicInteger busy = new AtomicInteger();
    private final AtomicBoolean checking = new AtomicBoolean();

    /** How many threads may be busy. */
    private volatile int wanted = 1;

    private final LongAdder completed = new LongAdder();

    /** The thread that is in {@link #gather}. If two are, the other one's tasks simply start at once. */
    private volatile @Nullable Thread gathering;

    private ContinuationExecutor() {}

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        if (!Thread.currentThread().equals(gathering)) {
            addThread();
        }
        checkLater();
    }

    /** Runs brief work that may hand over many tasks, and wakes a thread once for them all. */
    public void gather(Runnable work) {
        gathering = Thread.currentThread();
        try {
            work.run();
        } finally {
            gathering = null;
            if (!tasks.isEmpty()) {
                addThread();
            }
        }
    }

    private void addThread() {
        if (takePlace()) {
            try {
                threads.execute(this::work);
            } catch (OutOfMemoryError noThread) { // the next check tries again
                busy.decrementAndGet();
            }
        }
    }

    private boolean takePlace() {
        for (int now; (now = busy.get()) < wanted; ) {
            if (busy.compareAndSet(now, now + 1)) {
                return true;
            }
        }
        return false;
    }

    private void work() {
        do {
            try {
                for (Runnable task; (task = tasks.poll()) != null; completed.increment()) {
                    Thread.interrupted(); // one task's interrupt is not meant for the next
                    task.run();
                }
            } finally {
                busy.decrementAndGet();
            }
        } while (!tasks.isEmpty() && takePlace());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // a check is never cancelled
    private void checkLater() {
        if (!checking.get() && checking.compareAndSet(false, true)) {
            long before = completed.sum();
            Scheduler.system().schedule(() -> check(before), CHECK_INTERVAL_NANOS);
        }
    }

    private void check(long completedBefore) {
        int working = busy.get();
        if (tasks.isEmpty()) {
            wanted = Math.min(wanted, working + 1);
        } else if (working >= wanted && completed.sum() - completedBefore < (long) MIN_TASKS_PER_CHECK * working) {
            wanted = Math.min(2 * working, MAX_THREADS);
        }
        checking.set(false);
        if (!tasks.isEmpty()) {
            for (int i = working; i < wanted; i++) {
                addThread();
            }
            checkLater();
        }
    }
}
