package dev.ratelimit.core.internal.shedding;

/**
 * What happened in a stretch of time. Times are in seconds.
 *
 * @param requestSeconds the number of running requests, summed over the time
 * @param failed the requests that were cancelled or got a server error. They do not count as finished.
 * @param latencies the sum of the finished requests' latencies
 * @param squares the sum of their squares
 */
record Window(double seconds, double requestSeconds, double finished, double failed, double latencies, double squares) {

    static final Window EMPTY = new Window(0, 0, 0, 0, 0, 0);

    static final int ENOUGH_SAMPLES = 40;

    Window plus(Window next) {
        return new Window(
                seconds + next.seconds,
                requestSeconds + next.requestSeconds,
                finished + next.finished,
                failed + next.failed,
                latencies + next.latencies,
                squares + next.squares);
    }

    /** A moving sum, in which what is older than about {@code memory} seconds has faded. */
    Window decayedPlus(Window next, double memory) {
        return times(Math.exp(-next.seconds / memory)).plus(next);
    }

    private Window times(double weight) {
        return new Window(
                seconds * weight,
                requestSeconds * weight,
                finished * weight,
                failed * weight,
                latencies * weight,
                squares * weight);
    }

    /** Whether it has seen enough requests, or has waited long enough for them. */
    boolean isComplete(double leastSeconds, double longLatency) {
        if (finished >= 2 * running() && samples() >= ENOUGH_SAMPLES) {
            return seconds >= leastSeconds;
        }
        return seconds >= Math.max(2, 2 * longLatency);
    }

    /** Whether many requests failed after a long time, and even those that finished were late. */
    boolean hasTimeouts(double usualLatency) {
        double late = 1.5 * usualLatency;
        return failed > finished / 2 && requestSeconds > late * (failed + finished) && latencies >= late * finished;
    }

    /** The latency of the requests that take most of the time. */
    double longLatency() {
        return latencies == 0 ? 0 : squares / latencies;
    }

    double running() {
        return requestSeconds / seconds;
    }

    double throughput() {
        return finished / seconds;
    }

    /** The mean by Little's law. Unlike the finished requests' mean, it rises as soon as requests pile up. */
    double latency() {
        return Math.max(1e-5, requestSeconds / Math.max(1, finished));
    }

    /** Moves an estimate toward what this window measured, and further the more it saw. */
    double blend(double estimate, double measured) {
        return estimate + (measured - estimate) * samples() / (samples() + ENOUGH_SAMPLES);
    }

    /** The effective sample size. If a few slow requests take most of the time, the many fast ones say little. */
    private double samples() {
        return squares == 0 ? finished : latencies * latencies / squares;
    }
}
