package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Comparison.OTHER_ALGORITHMS;
import static dev.ratelimit.benchmarks.Comparison.OURS;
import static dev.ratelimit.benchmarks.RedisContenders.PEERS;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Decisions against one Redis set-up.
 *
 * @param port where the contenders connect
 * @param nodes the ports of the servers behind it
 */
record RedisComparison(int port, List<Integer> nodes) {

    private static final Pattern SCRIPT_CALLS = Pattern.compile("cmdstat_eval(?:sha)?:calls=(\\d+)");

    static void run() throws IOException, InterruptedException {
        List<String> ping = List.of("ping");
        List<String> all =
                Stream.concat(ping.stream(), OTHER_ALGORITHMS.stream()).toList();
        try (Processes processes = new Processes()) {
            int port = processes.redis();
            RedisComparison near = new RedisComparison(port, List.of(port));
            near.compare("Redis", 1, 1, OURS, ping);
            near.compare("Redis", 64, 10_000, OURS, all);
            near.compare("Redis", 64, 1, OURS, List.of("refused"));
            near.compare("Redis, tolerance 0.1", 64, 1000, "tolerant", List.of());
            try (DistantRedis distant = new DistantRedis(port)) {
                new RedisComparison(distant.port(), List.of(port)).compare("Redis 1 ms away", 64, 10_000, OURS, ping);
            }
            List<Integer> cluster = processes.redisCluster();
            new RedisComparison(cluster.get(0), cluster).compare("Redis Cluster", 64, 10_000, OURS, List.of());
        }
    }

    private void compare(String setUp, int threads, int keys, String ours, List<String> others) {
        String title = setUp + ", " + threads + " threads, " + keys + " keys";
        Results.compare(title, ours, PEERS, others, name -> measure(name, threads, keys));
    }

    private Sample measure(String name, int threads, int keys) {
        for (int node : nodes) {
            Processes.cli(node, "FLUSHALL");
            Processes.cli(node, "CONFIG", "RESETSTAT");
        }
        Map<String, ?> parameters = Map.of("contender", name, "keys", keys, "port", port, "cluster", nodes.size() > 1);
        // A lone round trip's speed follows where the scheduler puts its threads, which changes every few seconds.
        int seconds = threads == 1 ? 15 : 3;
        double perSecond =
                Jmh.run("RedisBenchmark", threads, 12, seconds, parameters).perSecond();
        RedisBenchmark.Report report = RedisBenchmark.Report.read();
        return new Sample(perSecond, report.p99Nanos() / 1e6, (double) scriptCalls() / report.decisions());
    }

    private long scriptCalls() {
        return nodes.stream()
                .flatMap(node -> SCRIPT_CALLS
                        .matcher(Processes.cli(node, "INFO", "commandstats"))
                        .results())
                .mapToLong(calls -> Long.parseLong(calls.group(1)))
                .sum();
    }
}
