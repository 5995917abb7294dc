package dev.ratelimit.core.internal.shedding;

import dev.ratelimit.core.internal.shedding.Slowdown.Outcome;
import java.util.function.DoubleSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Watches a server on which no limit is enforced, and tells an overload from a burst. It learns the server's throughput and
 * latency meanwhile. Times are in seconds. It needs a lock.
 */
final class OverloadDetector {

    /** A backlog of this many seconds, or of this many requests, is still a burst. */
    private static final double BURST_SECONDS = 1.25;

    private static final int BURST_REQUESTS = 100;
    private static final int FEW_REQUESTS = 20;

    /** A crowd may take all threads or all of the CPU for this long. One client gets only {@link #BURST_SECONDS}. */
    private static final double SATURATED_SECONDS = 3;

    /** A cold JVM falls behind and catches up by itself, so at first it gets three times the patience. */
    private static final double WARM_UP_SECONDS = 20;

    /** How fast the usual latency may rise. Any faster, and it would follow a backlog that grows slowly. */
    private static final double DRIFT = 0.005;

    private final RunningRequests running;
    private final DoubleSupplier cpuLoad;

    private double throughput;
    private double lastThroughput;
    private @Nullable Slowdown slowdown;
    private double latency = 1;
    private double warmUp = WARM_UP_SECONDS;
    private double pilingUp;
    private double fastest;

    /** How many requests would be running if none of them queued. */
    private double expected;

    private int active;
    private Window window = Window.EMPTY;
    private Window lately = Window.EMPTY;
    private double aboveThreshold;
    private double saturated;
    private Window timingOut = Window.EMPTY;
    private double sinceCpuReading;
    private boolean cpuIsBusy;

    OverloadDetector(RunningRequests running, DoubleSupplier cpuLoad) {
        this.running = running;
        this.cpuLoad = cpuLoad;
    }

    /** Starts watching again after an overload, with what that has taught. */
    void resume(double throughput, double latency) {
        this.throughput = throughput;
        this.latency = latency;
        active = running.active();
        expected = active;
        window = Window.EMPTY;
        lately = Window.EMPTY;
        aboveThreshold = 0;
        saturated = 0;
        timingOut = Window.EMPTY;
        slowdown = null;
        warmUp = 0;
    }

    /** The highest of the last half minute, roughly. */
    double throughput() {
        return Math.max(throughput, lately.throughput());
    }

    double latency() {
        return latency;
    }

    /** The number of running requests above which the server may be overloaded. */
    int threshold() {
        return (int) (2 * expected + Math.max(BURST_REQUESTS, throughput * BURST_SECONDS * patience()));
    }

    boolean findsOverload(Window sample, boolean threadsAreShort) {
        int before = active;
        active = running.active();
        double started = Math.max(0, sample.finished() + sample.failed() + active - before);
        learn(sample, started);
        if (staysSaturated(sample.seconds(), threadsAreShort) || keepsTimingOut(sample)) {
            return true;
        }
        if (mayBeLongerRequests(sample, started, threadsAreShort)) {
            return false;
        }
        if (hasBacklog()) {
            return true;
        }
        aboveThreshold = active > threshold() ? aboveThreshold + sample.seconds() : 0;
        if (aboveThreshold > 3 * BURST_SECONDS) {
            // These requests stay open, as uploads do, and the others are as fast as ever.
            running.writeOff();
        }
        return false;
    }

    private void learn(Window sample, double started) {
        expected = expected * Math.exp(-sample.seconds() / latency) + started;
        lately = lately.decayedPlus(sample, Math.max(0.1, latency));
        if (warmUp > 0) {
            warmUp(Math.min(sample.seconds(), 0.1)); // an idle JVM does not warm up
        }

        window = window.plus(sample);
        if (window.isComplete(0.25, latency) && (throughput > 0 || window.finished() >= 10)) {
            // What was guessed at the start, or seen on a cold JVM, is not worth keeping.
            boolean replace = throughput == 0 || (warmUp > 0 && window.finished() >= Window.ENOUGH_SAMPLES);
            throughput = Math.max(window.throughput(), throughput * Math.exp(-window.seconds() / 30));
            double measured = replace ? window.latency() : window.blend(latency, window.latency());
            latency = Math.min(measured, latency + DRIFT * window.seconds());
            lastThroughput = window.throughput();
            window = Window.EMPTY;
        }
    }

    private boolean mayBeLongerRequests(Window sample, double started, boolean threadsAreShort) {
        if (threadsAreShort || active < 2 * expected + FEW_REQUESTS) {
            slowdown = null;
        } else if (slowdown == null && lately.throughput() < lastThroughput / 2) {
            slowdown = new Slowdown(lastThroughput);
        }
        Slowdown current = slowdown;
        if (current == null) {
            return false;
        }
        current.update(sample, started);
        if (current.outcome() == Outcome.LONGER_REQUESTS) {
            latency = Math.max(latency, active / current.throughput());
            expected = active;
            window = Window.EMPTY;
        }
        return current.outcome() != Outcome.BACKLOG;
    }

    private void warmUp(double seconds) {
        if (active > FEW_REQUESTS && oneClientCrowdsOutOthers()) {
            warmUp = 0;
            return;
        }
        if (active < BURST_REQUESTS) {
            // A server that keeps up is soon warm.
            warmUp -= lately.throughput() * latency >= active / 2.0 ? 10 * seconds : 0;
            return;
        }
        warmUp -= seconds;
        pilingUp += seconds;
        if (lately.throughput() >= 1.2 * fastest) {
            // While the throughput still rises, the requests may simply be long ones.
            fastest = lately.throughput();
            latency = Math.max(latency, Math.min(pilingUp, lately.latency()));
        }
    }

    /** Many running requests are no backlog while the others finish on time. */
    private boolean hasBacklog() {
        if (active > threshold()) {
            return isLateBy(0.1) || lately.throughput() <= throughput / 10;
        }
        // The threshold is too high if cheap requests have raised the throughput.
        return active > 2 * expected + BURST_REQUESTS && isLateBy(BURST_SECONDS * patience());
    }

    /** Without a thread or a core, requests queue in front of the shedder. That backlog can be timed, but not counted. */
    private boolean staysSaturated(double seconds, boolean threadsAreShort) {
        boolean isSaturated = isOutOfCpu(seconds) || threadsAreShort;
        saturated = Math.max(0, saturated + (isSaturated ? seconds / patience() : -2 * seconds));
        double excess = saturated - 2 * latency;
        return excess > SATURATED_SECONDS || (excess > BURST_SECONDS && oneClientCrowdsOutOthers());
    }

    /** Timeouts keep the number of running requests low, while the backlog grows where it cannot be seen. */
    private boolean keepsTimingOut(Window sample) {
        timingOut = throughput > 0 && lately.hasTimeouts(latency) ? timingOut.plus(sample) : Window.EMPTY;
        return timingOut.seconds() > BURST_SECONDS * patience() && timingOut.failed() >= FEW_REQUESTS;
    }

    private boolean isOutOfCpu(double seconds) {
        sinceCpuReading += seconds;
        if (active < 12 || !isLateBy(0.05)) {
            return false;
        }
        if (sinceCpuReading > 0.25) {
            sinceCpuReading = 0;
            cpuIsBusy = cpuLoad.getAsDouble() > 0.9;
        }
        return cpuIsBusy;
    }

    private boolean oneClientCrowdsOutOthers() {
        int ofBusiest = running.active(running.busiest());
        return ofBusiest < active && 3 * ofBusiest > 2 * active;
    }

    private boolean isLateBy(double seconds) {
        return lately.latencies() > lately.finished() * (2 * latency + seconds);
    }

    private int patience() {
        return warmUp > 0 ? 3 : 1;
    }
}
