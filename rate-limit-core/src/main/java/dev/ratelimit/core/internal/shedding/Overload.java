package dev.ratelimit.core.internal.shedding;

/** Says who may start while the server is overloaded. It needs a lock. */
final class Overload {

    /** If nothing ends for this long, the running requests are taken to hang. */
    private static final double HANG_SECONDS = 4;

    private static final int MIN_QUEUE = 32;

    final AdaptiveLimit limit;

    private final RunningRequests running;
    private String busiest;
    private double sinceEnd;
    private int ended;

    Overload(AdaptiveLimit limit, RunningRequests running) {
        this.limit = limit;
        this.running = running;
        busiest = running.busiest();
    }

    void update(Window sample, boolean shed) {
        sinceEnd = sample.finished() + sample.failed() > 0 ? 0 : sinceEnd + sample.seconds();
        // A request that was written off and has then finished shows how long a slow one can take.
        double slow = Math.max(5 * limit.unloadedLatency(), 1.5 * running.lastWrittenOffLatency());
        if (sinceEnd > Math.max(HANG_SECONDS, slow)) {
            sinceEnd = 0;
            running.writeOff();
            limit.restart();
        }
        limit.update(sample, running.active(), shed);
        busiest = running.busiest();
    }

    /** Whether so many requests can get a place in time. Holding any more would only cost CPU and memory. */
    boolean canServe(int waiting, double seconds) {
        return waiting <= Math.max(MIN_QUEUE, limit.throughput() * seconds);
    }

    void requestEnded() {
        ended = Math.min(ended + 1, 20);
    }

    void requestStarted() {
        ended = Math.max(ended - 2, 0);
    }

    /** Whether the limit is reached and the client has most of the places, so that even lower priorities go before it. */
    boolean passesOver(String client) {
        int active = running.active();
        return active >= limit.limit() && 2 * running.active(client) > active;
    }

    boolean mayStart(String client) {
        int active = running.active();
        // While the limit falls, one request starts for every two that end. Otherwise every waiting request would be
        // shed.
        if (active < limit.limit() || (limit.isFalling() && ended >= 2)) {
            return true;
        }
        // The places of a client that has half of them do not count against those that have far fewer.
        int ofBusiest = running.active(busiest);
        return 2 * ofBusiest >= active
                && 4 * running.active(client) < ofBusiest
                && active - ofBusiest < 2 * limit.steadyLimit();
    }
}
