package dev.ratelimit.benchmarks;

import java.io.Serializable;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The scripts that Redis has run, by its own {@code commandstats}. */
record RedisUsage(double scriptCalls, double scriptMicros) implements Serializable {
    private static final Pattern SCRIPTS = Pattern.compile("cmdstat_eval(?:sha)?:calls=(\\d+),usec=(\\d+)");

    /** Takes the turn, and adds what it cost the servers on these ports. */
    static Sample during(List<Integer> nodes, Supplier<Sample> turn) {
        if (nodes.isEmpty()) {
            return turn.get();
        }
        nodes.forEach(node -> Processes.cli(node, "CONFIG", "RESETSTAT"));
        Sample sample = turn.get();
        List<MatchResult> lines = nodes.stream()
                .flatMap(node -> SCRIPTS.matcher(Processes.cli(node, "INFO", "commandstats"))
                        .results())
                .toList();
        return sample.with(new RedisUsage(sum(lines, 1), sum(lines, 2)));
    }

    private static double sum(List<MatchResult> lines, int group) {
        return lines.stream()
                .mapToDouble(line -> Double.parseDouble(line.group(group)))
                .sum();
    }
}
