package dev.ratelimit.core.internal.shedding;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Shares out a server's fixed number of threads. Once all are taken, requests queue in front of the shedder, where nobody is
 * treated fairly.
 */
final class ServerThreads {

    private final int threads;
    private final RunningRequests running;
    private final AtomicInteger detached = new AtomicInteger();

    ServerThreads(int threads, RunningRequests running) {
        this.threads = threads;
        this.running = running;
    }

    /** Counts a change in the number of running requests that occupy no thread. */
    void detached(int change) {
        detached.addAndGet(change);
    }

    int mostForOneClient() {
        return threads * 4 / 5 + detached.get();
    }

    boolean areShort(int waiting) {
        return busy() + waiting >= threads * 4 / 5;
    }

    /** A few threads are kept for requests that wait. */
    boolean canRun() {
        return busy() < Math.max(1, threads - Math.max(2, threads / 14));
    }

    /** The last threads are kept for shedding. */
    boolean canHold(int waiting) {
        return busy() + waiting < threads - threads / 50;
    }

    private int busy() {
        return running.all() - detached.get();
    }
}
