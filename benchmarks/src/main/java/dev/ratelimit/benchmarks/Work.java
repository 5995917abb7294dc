package dev.ratelimit.benchmarks;

import java.util.Collections;
import java.util.PriorityQueue;
import java.util.Queue;

/** What the requests of an overloaded application compete for: the CPU, or a pool of connections. */
final class Work implements AutoCloseable {
    private static final double ROUNDS_PER_NANO = calibrate();

    private final boolean onCpu;

    /** When each of the pool's connections will be free. */
    private final Queue<Long> free;

    private volatile boolean closed;

    Work(boolean onCpu, int connections) {
        this.onCpu = onCpu;
        free = new PriorityQueue<>(Collections.nCopies(connections, System.nanoTime()));
    }

    /** Uses the CPU or joins the pool's queue, and says how many nanoseconds the request then has to wait. */
    long perform(long nanos) {
        if (closed) {
            return 0;
        }
        return onCpu ? compute((long) (nanos * ROUNDS_PER_NANO)) : queue(nanos);
    }

    private synchronized long queue(long nanos) {
        long now = System.nanoTime();
        long end = Math.max(now, free.remove()) + nanos;
        free.add(end);
        return end - now;
    }

    /** Gives 0, in a way that the compiler cannot foresee. */
    private static long compute(long rounds) {
        long state = 1;
        for (long i = 0; i < rounds; i++) {
            state = state * 6364136223846793005L + (state >>> 29);
        }
        return state == 0 ? 1 : 0;
    }

    private static double calibrate() {
        int rounds = 1_000_000;
        long fastest = Long.MAX_VALUE;
        for (int i = 0; i < 100; i++) {
            long start = System.nanoTime();
            fastest = Math.min(fastest, compute(rounds) + System.nanoTime() - start);
        }
        return (double) rounds / fastest;
    }

    @Override
    public void close() {
        closed = true;
    }
}
