package dev.ratelimit.core.internal.shedding;

/**
 * Finds how many requests can usefully run at once in an overload. By Little's law, a server is just busy when it runs its
 * throughput times its unloaded latency, and any more requests only queue. The unloaded latency cannot be seen in an overload,
 * so a probe lowers the limit now and then to measure it. Times are in seconds. It needs a lock.
 */
final class AdaptiveLimit {

    /** The limit, as a multiple of what keeps the server just busy. */
    private static final double HEADROOM = 1.8;

    /** The same during a probe. It is below 1, so that nothing queues. */
    private static final double PROBE = 0.6;

    private static final int MIN_LIMIT = 4;
    private static final int MIN_PROBE = 2;
    private static final double MAX_DRAIN_SECONDS = 15;

    private enum Phase {
        /** The limit was lowered for a probe, and more requests are still running. */
        DRAINING,
        PROBING,
        STEADY
    }

    private Phase phase = Phase.DRAINING;
    private double throughput;
    private double unloadedLatency;
    private int probeLimit;
    private double nextProbe;
    private double probedThroughput;
    private boolean justProbed;
    private Window window = Window.EMPTY;
    private Window lately = Window.EMPTY;
    private double inPhase;
    private double sinceSteady;
    private double sinceShed;

    /** Begins with a probe, because what was seen before the overload may no longer hold. */
    AdaptiveLimit(double throughput, double latency, int running) {
        this.throughput = throughput;
        this.unloadedLatency = latency;
        probe(Math.min(running, throughput * latency));
    }

    int limit() {
        return phase == Phase.STEADY ? steadyLimit() : probeLimit;
    }

    int steadyLimit() {
        return (int) Math.max(MIN_LIMIT, Math.round(HEADROOM * throughput * unloadedLatency));
    }

    boolean isFalling() {
        return phase == Phase.DRAINING && inPhase < 2;
    }

    /** Whether nothing has been shed for three seconds and a hundred requests. */
    boolean isOver(int running) {
        return sinceShed > Math.max(3, Math.min(30, 100 / throughput)) && running < steadyLimit();
    }

    double throughput() {
        return throughput;
    }

    double unloadedLatency() {
        return unloadedLatency;
    }

    void update(Window sample, int running, boolean shed) {
        sinceShed = shed ? 0 : sinceShed + sample.seconds();
        inPhase += sample.seconds();
        sinceSteady = phase == Phase.STEADY ? 0 : sinceSteady + sample.seconds();
        window = window.plus(sample);
        lately = lately.decayedPlus(sample, Math.max(1, lately.longLatency()));
        if (phase == Phase.DRAINING && running <= probeLimit) {
            enter(Phase.PROBING);
        } else if (phase != Phase.DRAINING && window.failed() >= limit() && window.hasTimeouts(unloadedLatency)) {
            drainTimeouts();
        } else if (phase == Phase.PROBING
                && window.finished() >= probeLimit
                && window.isComplete(0.25, lately.longLatency())) {
            endProbe();
        } else if (phase == Phase.STEADY && window.isComplete(1, lately.longLatency())) {
            adjust();
            window = Window.EMPTY;
        }
    }

    /** Forgets the time in which requests hung, and measures the latency afresh. */
    void restart() {
        probe(phase == Phase.STEADY ? throughput * unloadedLatency : probeLimit / PROBE);
    }

    private void probe(double justBusy) {
        probeLimit = (int) Math.max(MIN_PROBE, Math.round(PROBE * justBusy));
        enter(Phase.DRAINING);
    }

    /** The work of requests that timed out may still be queued. If waiting for that does not help, they are simply slow. */
    private void drainTimeouts() {
        boolean smallest = phase == Phase.PROBING && probeLimit == MIN_PROBE;
        if (smallest && (window.finished() >= MIN_PROBE || sinceSteady > MAX_DRAIN_SECONDS)) {
            endProbe();
        } else {
            probe(0);
        }
    }

    private void endProbe() {
        double measured = window.latency();
        boolean changed = measured > 2 * unloadedLatency || measured < unloadedLatency / 2;
        if (window.throughput() > 0.85 * throughput && probeLimit > MIN_PROBE) {
            // The throughput held, so requests were still queueing.
            unloadedLatency = Math.min(unloadedLatency, measured);
            probe(window.running());
            return;
        }
        unloadedLatency = changed ? measured : window.blend(unloadedLatency, measured);
        throughput = Math.max(throughput, window.throughput());
        // The first probe also measures the work of shedding the backlog, so it is soon repeated.
        nextProbe = nextProbe == 0 ? Math.max(2, 3 * inPhase) : Math.max(5, 15 * inPhase);
        justProbed = true;
        probedThroughput = throughput;
        enter(Phase.STEADY);
    }

    private void adjust() {
        double ratio = window.latency() / unloadedLatency;
        boolean changed = ratio > 2 * HEADROOM || ratio < 0.6;
        boolean shedding = sinceShed < window.seconds();
        boolean hasRoom = ratio < 1.2 && window.throughput() > throughput;
        throughput = changed || hasRoom ? window.throughput() : window.blend(throughput, window.throughput());
        if (ratio < 1) {
            unloadedLatency = window.blend(unloadedLatency, window.latency());
        }
        if (shedding && changed && !justProbed) {
            probe(window.running() / HEADROOM);
        } else if (shedding && (inPhase > nextProbe || throughput < probedThroughput / 2)) {
            probe(throughput * unloadedLatency);
        }
        justProbed = false;
    }

    private void enter(Phase next) {
        phase = next;
        inPhase = 0;
        window = Window.EMPTY;
    }
}
