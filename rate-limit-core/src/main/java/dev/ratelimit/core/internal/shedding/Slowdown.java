package dev.ratelimit.core.internal.shedding;

/**
 * Follows a sudden fall in throughput. If requests have only become longer, the throughput climbs back to the rate at which they
 * start. If the capacity has fallen, it stays down. Waiting for that tells the two apart without shedding anything.
 */
final class Slowdown {

    private static final double MAX_SECONDS = 10;

    enum Outcome {
        UNKNOWN,
        LONGER_REQUESTS,
        /** The capacity has fallen, or the load has risen. */
        BACKLOG
    }

    private final double throughputBefore;
    private Outcome outcome = Outcome.UNKNOWN;
    private double seconds;
    private Window second = Window.EMPTY;
    private double started;
    private double throughput;

    Slowdown(double throughputBefore) {
        this.throughputBefore = throughputBefore;
    }

    Outcome outcome() {
        return outcome;
    }

    /** That of the last whole second. */
    double throughput() {
        return throughput;
    }

    void update(Window sample, double nowStarted) {
        seconds += sample.seconds();
        second = second.plus(sample);
        started += nowStarted;
        if (started > 2 * throughputBefore * Math.max(0.25, second.seconds()) + 20) {
            outcome = Outcome.BACKLOG;
        }
        if (outcome != Outcome.UNKNOWN || second.seconds() < 1) {
            return;
        }
        boolean climbing = second.throughput() >= 1.1 * throughput;
        throughput = second.throughput();
        if (second.finished() > 0.7 * started) {
            outcome = Outcome.LONGER_REQUESTS;
        } else if (!climbing || seconds > MAX_SECONDS) {
            outcome = Outcome.BACKLOG;
        }
        second = Window.EMPTY;
        started = 0;
    }
}
