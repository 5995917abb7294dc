package dev.ratelimit.core.internal.shedding;

import java.util.Arrays;
import java.util.stream.DoubleStream;

/** What became of some requests, by the second in which they were sent. */
public final class Tally {
    private static final double PATIENCE_SECONDS = 2;

    private final int[] sent;
    private final int[] shed;
    private final DoubleStream.Builder[] latencies;
    private final double[][] answers;

    public Tally(int seconds) {
        sent = new int[seconds];
        shed = new int[seconds];
        latencies = new DoubleStream.Builder[seconds];
        Arrays.setAll(latencies, second -> DoubleStream.builder());
        answers = new double[seconds][];
    }

    public void sent(double at) {
        sent[(int) at]++;
    }

    public void shed(double sentAt) {
        shed[(int) sentAt]++;
    }

    public void answered(double sentAt, double now) {
        latencies[(int) sentAt].add(now - sentAt);
    }

    public void close() {
        Arrays.setAll(answers, second -> latencies[second].build().toArray());
    }

    public double shedShare(int from, int to) {
        return (double) Arrays.stream(shed, from, to).sum()
                / Arrays.stream(sent, from, to).sum();
    }

    /** The share that was answered within two seconds. */
    public double answeredShare(int from, int to) {
        return answeredEachSecond(from, to)
                * (to - from)
                / Arrays.stream(sent, from, to).sum();
    }

    public double answeredEachSecond(int from, int to) {
        return (double) answers(from, to)
                        .filter(latency -> latency <= PATIENCE_SECONDS)
                        .count()
                / (to - from);
    }

    public double p99(int from, int to) {
        double[] sorted = answers(from, to).sorted().toArray();
        return sorted.length == 0 ? Double.NaN : sorted[(int) (sorted.length * 0.99)];
    }

    private DoubleStream answers(int from, int to) {
        return Arrays.stream(answers, from, to).flatMapToDouble(Arrays::stream);
    }
}
