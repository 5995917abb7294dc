package dev.ratelimit.benchmarks;

import java.util.Locale;
import java.util.stream.DoubleStream;

/** A throughput a second: the median of several measurements, and half their range as a fraction of it. */
record Rate(double median, double spread) {

    static Rate of(DoubleStream measurements) {
        double[] sorted = measurements.sorted().toArray();
        double median = (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
        return new Rate(median, (sorted[sorted.length - 1] - sorted[0]) / 2 / median);
    }

    @Override
    public String toString() {
        return median > 1e6
                ? String.format(Locale.ROOT, "%.2f M/s ±%.0f%%", median / 1e6, spread * 100)
                : String.format(Locale.ROOT, "%.1f k/s ±%.0f%%", median / 1e3, spread * 100);
    }
}
