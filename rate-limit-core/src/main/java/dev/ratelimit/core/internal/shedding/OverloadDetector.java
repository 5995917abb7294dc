package dev.ratelimit.core.internal.shedding;

/**
 * Watches a server on which no limit is enforced, and tells an overload from a burst. It learns the server's throughput and
 * latency meanwhile. Times are in seconds. It needs a lock.
 */
final class OverloadDetector {

    /** A backlog of this many seconds, or of this many requests, is still a burst. */
    private static final double BURST_SECONDS = 1.25;

    private static final int BURST_REQUESTS = 100;

    /** How long a crowd may take all threads. The backlog is then in front of the shedder, and cannot be counted. */
    private static final double OUT_OF_THREADS_SECONDS = 3;

    /** A cold JVM falls behind and catches up by itself, so at first it gets three times the patience. */
    private static final double WARM_UP_SECONDS = 20;

    /** How fast the usual latency may rise. Any faster, and it would follow a backlog that grows slowly. */
    private static final double DRIFT = 0.005;

    enum Threads {
        FREE,
        TAKEN,
        TAKEN_BY_ONE_CLIENT
    }

    enum Finding {
        NONE,
        /** Many requests stay open, as uploads do, while the others are as fast as ever. */
        IDLE_REQUESTS,
        OVERLOAD
    }

    private double throughput;
    private double latency = 1;
    private double warmUp = WARM_UP_SECONDS;

    /** How many requests would be running if none of them queued. */
    private double expected;

    private int running;
    private Window window = Window.EMPTY;
    private Window lately = Window.EMPTY;
    private double aboveThreshold;
    private double outOfThreads;

    /** Starts watching again after an overload, with what that has taught. */
    void resume(double throughput, double latency, int running) {
        this.throughput = throughput;
        this.latency = latency;
        this.running = running;
        expected = running;
        window = Window.EMPTY;
        lately = Window.EMPTY;
        aboveThreshold = 0;
        outOfThreads = 0;
        warmUp = 0;
    }

    /** The highest of the last seconds. */
    double throughput() {
        return throughput;
    }

    double latency() {
        return latency;
    }

    /** The number of running requests above which the server may be overloaded. */
    int threshold() {
        return (int) (2 * expected + Math.max(BURST_REQUESTS, throughput * BURST_SECONDS * patience()));
    }

    Finding update(Window sample, int nowRunning, Threads threads) {
        double started = Math.max(0, sample.finished() + nowRunning - running);
        running = nowRunning;
        expected = expected * Math.exp(-sample.seconds() / latency) + started;
        lately = lately.times(Math.exp(-sample.seconds() / Math.max(0.1, latency)))
                .plus(sample);
        warmUp -= Math.min(sample.seconds(), 0.1); // an idle JVM does not warm up
        learn(sample);

        aboveThreshold = running > threshold() ? aboveThreshold + sample.seconds() : 0;
        outOfThreads = threads == Threads.FREE ? 0 : outOfThreads + sample.seconds();
        double burst = threads == Threads.TAKEN_BY_ONE_CLIENT ? BURST_SECONDS : OUT_OF_THREADS_SECONDS;
        if (hasBacklog() || outOfThreads > burst * patience() + 2 * latency) {
            return Finding.OVERLOAD;
        }
        return aboveThreshold > 3 * BURST_SECONDS ? Finding.IDLE_REQUESTS : Finding.NONE;
    }

    private void learn(Window sample) {
        window = window.plus(sample);
        if (window.isComplete(0.25, latency)) {
            throughput = Math.max(window.throughput(), throughput * Math.exp(-window.seconds() / 30));
            latency = Math.min(window.blend(latency, window.latency()), latency + DRIFT * window.seconds());
            window = Window.EMPTY;
        }
    }

    /** Many running requests are no backlog while the others finish on time. */
    private boolean hasBacklog() {
        if (running > threshold()) {
            return isLateBy(0.1) || lately.throughput() <= throughput / 10;
        }
        // The threshold is too high if cheap requests have raised the throughput.
        return running > 2 * expected + BURST_REQUESTS && isLateBy(BURST_SECONDS * patience());
    }

    private boolean isLateBy(double seconds) {
        return lately.latencies() > lately.finished() * (2 * latency + seconds);
    }

    private int patience() {
        return warmUp > 0 ? 3 : 1;
    }
}
