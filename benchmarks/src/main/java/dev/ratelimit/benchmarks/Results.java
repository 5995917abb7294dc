package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Several samples of each contender. They take turns, so that neither the machine's drift nor one JVM's luck decides. */
final class Results {

    private static final int ROUNDS = 3;

    private final Map<String, List<Sample>> samples = new LinkedHashMap<>();

    static Results inTurns(List<String> contenders, Function<String, Sample> measure) {
        Results results = new Results();
        for (int round = 0; round < ROUNDS; round++) {
            contenders.forEach(contender -> results.add(contender, measure.apply(contender)));
        }
        return results;
    }

    /** Measures ours, the peers and the others, and prints them with our ratio to the fastest peer. */
    static void compare(
            String title, String ours, List<String> peers, List<String> others, Function<String, Sample> measure) {
        Results results = inTurns(
                Stream.of(List.of(ours), peers, others).flatMap(List::stream).toList(), measure);
        results.print(title);
        double fastest = peers.stream().mapToDouble(results::rate).max().orElseThrow();
        System.out.printf("  => %.2f times the fastest peer%n", results.rate(ours) / fastest);
    }

    void add(String contender, Sample sample) {
        samples.computeIfAbsent(contender, first -> new ArrayList<>()).add(sample);
    }

    Sample median(String contender) {
        return Sample.median(requireNonNull(samples.get(contender)));
    }

    double rate(String contender) {
        return median(contender).perSecond();
    }

    void print(String title) {
        System.out.println("\n" + title);
        samples.forEach((contender, own) -> System.out.printf("  %-24s %s%n", contender, describe(own)));
    }

    private static String describe(List<Sample> samples) {
        Sample median = Sample.median(samples);
        DoubleSummaryStatistics rates =
                samples.stream().mapToDouble(Sample::perSecond).summaryStatistics();
        String rate = median.perSecond() > 1e6
                ? "%.2f M/s (%.2f to %.2f)"
                        .formatted(median.perSecond() / 1e6, rates.getMin() / 1e6, rates.getMax() / 1e6)
                : "%.1f k/s (%.1f to %.1f)"
                        .formatted(median.perSecond() / 1e3, rates.getMin() / 1e3, rates.getMax() / 1e3);
        return rate
                + ifMeasured(", p99 %.3f ms", median.p99Millis())
                + ifMeasured(", %.5f script calls per decision", median.scriptCallsPerDecision());
    }

    private static String ifMeasured(String format, double value) {
        return Double.isNaN(value) ? "" : format.formatted(value);
    }
}
