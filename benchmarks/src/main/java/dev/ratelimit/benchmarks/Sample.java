package dev.ratelimit.benchmarks;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** What one measurement found. A part that it did not look at is NaN. */
record Sample(double perSecond, double p99Millis, double scriptCallsPerDecision) {

    Sample(double perSecond) {
        this(perSecond, Double.NaN, Double.NaN);
    }

    static Sample median(List<Sample> samples) {
        return new Sample(
                median(samples, Sample::perSecond),
                median(samples, Sample::p99Millis),
                median(samples, Sample::scriptCallsPerDecision));
    }

    private static double median(List<Sample> samples, ToDoubleFunction<Sample> part) {
        double[] sorted = samples.stream().mapToDouble(part).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
