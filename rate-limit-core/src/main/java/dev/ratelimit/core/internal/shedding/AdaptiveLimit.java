package dev.ratelimit.core.internal.shedding;

/**
 * Finds how many requests can usefully run at once. By Little's law, a server is just busy when it runs its throughput times
 * its unloaded latency, and anything above that only queues. Times are in seconds. It needs a lock.
 */
final class AdaptiveLimit {

    /** The limit in an overload, as a multiple of what keeps the server just busy. */
    private static final double HEADROOM = 1.8;

    /** The same during a probe. It is below 1, so that nothing queues. */
    private static final double PROBE = 0.6;

    private static final int MIN_LIMIT = 4;
    private static final int MIN_PROBE = 2;

    /** A backlog of this many seconds, or this many requests, is still a burst. */
    private static final double BURST_SECONDS = 1;

    private static final int BURST_REQUESTS = 50;

    /** How fast the unloaded latency may rise without a probe. Any faster, and it would follow a slowly growing backlog. */
    private static final double DRIFT = 0.005;

    private enum Phase {
        /** There is no overload, and no limit is enforced. */
        OPEN,
        /** The limit was lowered for a probe, and more requests are still running. */
        DRAINING,
        PROBING,
        LIMITING
    }

    private Phase phase = Phase.OPEN;
    private double throughput;
    private double unloadedLatency = 1;
    private int probeLimit;
    private boolean justProbed;
    private double nextProbe;

    /** How many requests would be running if none of them queued. */
    private double expected;

    private Window window = new Window();
    private double inPhase;
    private double sinceShed;
    private double outOfThreads;
    private int lastRunning;

    /** What happened since the last update. */
    record Sample(double seconds, int running, long finished, boolean shed, boolean outOfThreads) {}

    boolean isOverloaded() {
        return phase != Phase.OPEN;
    }

    /** Whether the limit has just fallen. If nothing started until the excess had ended, all waiting requests would be shed. */
    boolean isFalling() {
        return phase == Phase.DRAINING && inPhase < 2 * BURST_SECONDS;
    }

    /** Without an overload, this is the number of running requests at which one begins. */
    int limit() {
        return switch (phase) {
            case OPEN -> (int) (2 * expected + Math.max(BURST_REQUESTS, throughput * BURST_SECONDS));
            case DRAINING, PROBING -> probeLimit;
            case LIMITING -> limitBetweenProbes();
        };
    }

    int limitBetweenProbes() {
        return (int) Math.max(MIN_LIMIT, Math.round(HEADROOM * throughput * unloadedLatency));
    }

    double unloadedLatency() {
        return unloadedLatency;
    }

    void update(Sample sample) {
        long started = sample.finished + sample.running - lastRunning;
        lastRunning = sample.running;
        expected = expected * Math.exp(-sample.seconds / unloadedLatency) + Math.max(0, started);
        sinceShed = sample.shed ? 0 : sinceShed + sample.seconds;
        outOfThreads = sample.outOfThreads ? outOfThreads + sample.seconds : 0;
        inPhase += sample.seconds;
        window.add(sample);

        if (phase == Phase.OPEN) {
            watch(sample.running);
        } else if (sinceShed > 3 && sample.running < limitBetweenProbes()) {
            enter(Phase.OPEN);
        } else if (phase == Phase.DRAINING) {
            if (sample.running <= probeLimit) {
                enter(Phase.PROBING);
            }
        } else if (window.isComplete(unloadedLatency)) {
            if (phase == Phase.PROBING) {
                endProbe();
            } else {
                adjust();
            }
            window = new Window();
        }
    }

    private void watch(int running) {
        if (window.isComplete(unloadedLatency)) {
            throughput = Math.max(window.throughput(), throughput * Math.exp(-window.seconds / 10));
            if (window.finished > 0) {
                unloadedLatency = Math.min(
                        window.blend(unloadedLatency, window.latency()), unloadedLatency + DRIFT * window.seconds);
            }
            window = new Window();
        }
        if (running > limit() || outOfThreads > BURST_SECONDS + 2 * unloadedLatency) {
            sinceShed = 0;
            probe(Math.min(running, throughput * unloadedLatency));
        }
    }

    private void probe(double justBusy) {
        probeLimit = (int) Math.max(MIN_PROBE, Math.round(PROBE * justBusy));
        enter(Phase.DRAINING);
    }

    private void endProbe() {
        if (window.finished == 0) {
            throughput = 0;
        } else {
            double before = unloadedLatency;
            double measured = window.latency();
            unloadedLatency = measured > 2 * before ? measured : window.blend(before, measured);
            if (measured < 0.7 * before && window.throughput() > 0.8 * throughput && probeLimit > MIN_PROBE) {
                // The throughput held, so requests were still queueing.
                unloadedLatency = measured;
                throughput = Math.max(throughput, window.throughput());
                probe(window.running());
                return;
            }
        }
        nextProbe = Math.max(5, 12 * inPhase);
        justProbed = true;
        enter(Phase.LIMITING);
    }

    private void adjust() {
        double ratio = window.latency() / unloadedLatency;
        boolean changed = ratio > 1.5 * HEADROOM || ratio < 0.7;
        if (sinceShed < window.seconds && (inPhase > nextProbe || (changed && !justProbed))) {
            probe(window.throughput() * Math.min(unloadedLatency, window.latency()));
            return;
        }
        justProbed = false;
        throughput = changed ? window.throughput() : window.blend(throughput, window.throughput());
        if (ratio < 1) {
            unloadedLatency = window.blend(unloadedLatency, window.latency());
        }
    }

    private void enter(Phase next) {
        phase = next;
        inPhase = 0;
        window = new Window();
    }

    /** Samples that are added up until they say enough. */
    private static final class Window {
        double seconds;
        double requestSeconds;
        long finished;

        void add(Sample sample) {
            seconds += sample.seconds;
            requestSeconds += sample.seconds * sample.running;
            finished += sample.finished;
        }

        boolean isComplete(double latency) {
            return finished >= Math.max(50, 2 * running())
                    ? seconds >= 0.25
                    : seconds >= Math.max(2, 2 * (finished == 0 ? latency : Math.min(latency(), 5 * latency)));
        }

        double running() {
            return requestSeconds / seconds;
        }

        double throughput() {
            return finished / seconds;
        }

        /** By Little's law, which unlike timing the finished requests also notices those that do not finish. */
        double latency() {
            return Math.max(1e-5, requestSeconds / Math.max(1, finished));
        }

        /** Moves an estimate toward what this window measured, and further if it saw more requests. */
        double blend(double estimate, double measured) {
            return estimate + (measured - estimate) * finished / (finished + 50);
        }
    }
}
