package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One row of the comparison. The contenders take turns, and each ratio is taken within a round, so that the machine's
 * drift cancels out. A figure is printed as the median of the rounds, with the lowest and the highest in brackets.
 */
final class Results {

    private final Map<String, List<Sample>> samples = new LinkedHashMap<>();
    private final int rounds;

    /** Loads one contender in one of its JVMs. */
    interface Turn {
        Sample take(String contender, int jvm);
    }

    /** Warms up, measures and prints. */
    Results(String title, List<String> contenders, Schedule schedule, boolean cold, Turn turn) {
        System.out.println("\n" + title);
        contenders.forEach(name -> samples.put(name, new ArrayList<>()));
        int warmUpRounds = (int) Math.ceil((cold ? schedule.firstWarmUp() : schedule.warmUp()) / schedule.turn());
        List<String> order = new ArrayList<>(contenders);
        for (int round = -warmUpRounds; round < schedule.rounds(); round++) {
            for (int jvm = 0; jvm < schedule.jvms(); jvm++) {
                for (String name : order) {
                    Sample sample = turn.take(name, jvm);
                    if (round >= 0) {
                        requireNonNull(samples.get(name)).add(sample);
                    }
                }
            }
            Collections.reverse(order);
        }
        rounds = schedule.rounds() * schedule.jvms();
        contenders.forEach(name -> System.out.printf("  %-26s %s%n", name, describe(name)));
    }

    double median(Metric metric, String contender) {
        return median(sorted(round -> value(metric, contender, round)));
    }

    Results ratio(Metric metric, String contender, String other) {
        return print(
                "%s / %s, in %s".formatted(contender, other, metric.unit),
                round -> value(metric, contender, round) / value(metric, other, round));
    }

    /** The ratio of each other contender to this one. */
    Results ratiosTo(Metric metric, String base) {
        samples.keySet().stream().filter(name -> !name.equals(base)).forEach(name -> ratio(metric, name, base));
        return this;
    }

    Results ratioToFastest(String contender, List<String> peers) {
        return ratio(
                Metric.RATE,
                contender,
                Collections.max(peers, Comparator.comparing(peer -> median(Metric.RATE, peer))));
    }

    /** What the contender adds to the base. */
    Results added(Metric metric, String contender, String base) {
        return print(
                "%s - %s, in %s".formatted(contender, base, metric.unit),
                round -> added(metric, contender, base, round));
    }

    /** What each of the two adds to the base, and the ratio of that. */
    Results addedRatio(Metric metric, String contender, String other, String base) {
        added(metric, contender, base).added(metric, other, base);
        return print(
                "the first of these two / the second",
                round -> added(metric, contender, base, round) / added(metric, other, base, round));
    }

    /** How the time of each contender has grown from an earlier row. */
    Results growthFrom(Results smaller) {
        samples.keySet()
                .forEach(name -> print(
                        name + ", time against the smaller size",
                        round -> value(Metric.TIME, name, round) / smaller.value(Metric.TIME, name, round)));
        return this;
    }

    private double added(Metric metric, String contender, String base, int round) {
        return value(metric, contender, round) - value(metric, base, round);
    }

    private double value(Metric metric, String contender, int round) {
        return metric.of(requireNonNull(samples.get(contender)).get(round));
    }

    private Results print(String label, IntToDoubleFunction byRound) {
        System.out.println("  => " + label + ": " + spread(byRound));
        return this;
    }

    private String describe(String contender) {
        return Stream.of(Metric.values())
                .filter(metric -> median(metric, contender) > 0)
                .map(metric -> (metric == Metric.RATE || metric == Metric.SCRIPT_TIME
                                ? spread(round -> value(metric, contender, round))
                                : format(median(metric, contender)))
                        + " " + metric.unit)
                .collect(Collectors.joining(", "));
    }

    private String spread(IntToDoubleFunction byRound) {
        double[] values = sorted(byRound);
        return "%s (%s to %s)".formatted(format(median(values)), format(values[0]), format(values[rounds - 1]));
    }

    private double[] sorted(IntToDoubleFunction byRound) {
        return IntStream.range(0, rounds).mapToDouble(byRound).sorted().toArray();
    }

    private static double median(double[] sorted) {
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    private static String format(double value) {
        return Double.isFinite(value) ? new BigDecimal(value, new MathContext(3)).toPlainString() : "none";
    }
}
