package dev.ratelimit.core;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Starts threads together and counts their successes. */
public final class Race {

    private Race() {}

    /** Each thread makes its attempts, given its own number. */
    public static int run(int threads, int attempts, IntPredicate attempt) {
        CyclicBarrier start = new CyclicBarrier(threads);
        List<Callable<Integer>> runners = IntStream.range(0, threads)
                .<Callable<Integer>>mapToObj(thread -> () -> {
                    start.await();
                    int successes = 0;
                    for (int i = 0; i < attempts; i++) {
                        successes += attempt.test(thread) ? 1 : 0;
                        LockSupport.parkNanos(1); // or, on few cores, the threads would run one after another
                    }
                    return successes;
                })
                .toList();
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            int total = 0;
            for (Future<Integer> runner : pool.invokeAll(runners, 2, TimeUnit.MINUTES)) {
                total += runner.get();
            }
            return total;
        } catch (InterruptedException | ExecutionException e) {
            throw new AssertionError(e);
        } finally {
            pool.shutdownNow();
        }
    }
}
