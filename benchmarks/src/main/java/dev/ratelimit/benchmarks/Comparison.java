package dev.ratelimit.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs the named parts of the comparison, or all, and prints each figure with our ratio to the best peer. */
public final class Comparison {

    private static final String OURS = "token-bucket";
    private static final List<String> OTHER_ALGORITHMS =
            List.of("fixed-window", "sliding-window-log", "sliding-window-counter", "leaky-bucket");
    private static final Pattern SCRIPT_CALLS = Pattern.compile("cmdstat_eval(?:sha)?:calls=(\\d+)");

    private Comparison() {}

    public static void main(String[] args) throws Exception {
        for (String part : args.length == 0 ? List.of("local", "heap", "growth", "redis", "http") : List.of(args)) {
            switch (part) {
                case "local" -> local();
                case "heap" -> heap();
                case "growth" -> growth();
                case "redis" -> redis();
                case "http" -> HttpComparison.run();
                default ->
                    throw new IllegalArgumentException(
                            "The parts are local, heap, growth, redis and http, not " + part);
            }
        }
    }

    private static void local() {
        for (int keys : new int[] {1, 100_000}) {
            for (int threads : new int[] {1, 2}) {
                List<String> also = Stream.concat(
                                Stream.of("floor"), threads == 1 ? OTHER_ALGORITHMS.stream() : Stream.of())
                        .toList();
                compare(
                        "Local, " + keys + " keys, " + threads + " threads",
                        OURS,
                        LocalContenders.PEERS,
                        also,
                        name -> print(name, local(name, keys, threads, false), ""));
            }
        }
        compare(
                "Local, refused, 1 key, 1 thread",
                OURS,
                LocalContenders.PEERS,
                List.of(),
                name -> print(name, local(name, 1, 1, true), ""));
    }

    private static Rate local(String name, int keys, int threads, boolean spent) {
        return Jmh.run("LocalBenchmark", threads, 3, Map.of("contender", name, "keys", keys, "spent", spent));
    }

    private static void heap() throws Exception {
        System.out.println("\nHeap per client, key included, at 100,000 and 1,000,000 keys");
        for (String name : Stream.of(List.of(OURS), OTHER_ALGORITHMS, LocalContenders.PEERS)
                .flatMap(List::stream)
                .toList()) {
            System.out.printf(
                    "  %-24s %d and %d bytes%n", name, bytesPerKey(name, 100_000), bytesPerKey(name, 1_000_000));
        }
    }

    private static long bytesPerKey(String name, int keys) throws Exception {
        Contender contender = LocalContenders.create(name, 100);
        long before = usedHeap();
        contender.meet(IntStream.range(0, keys).mapToObj(Contender::key));
        long bytes = (usedHeap() - before) / keys;
        contender.resources().close();
        return bytes;
    }

    private static long usedHeap() throws InterruptedException {
        Thread.sleep(500); // for Caffeine's upkeep
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    private static void growth() {
        grow("keys", 100_000, keys -> local(OURS, keys, 1, false));
        grow("keys of the floor", 100_000, keys -> local("floor", keys, 1, false));
        grow("path policies", 20, size -> Jmh.run("GrowthBenchmark.paths", 1, 5, Map.of("size", size)));
        grow("entries in a log", 10_000, size -> Jmh.run("GrowthBenchmark.log", 1, 3, Map.of("size", size)));
    }

    private static void grow(String what, int size, IntFunction<Rate> measure) {
        System.out.println("\nGrowth, " + what);
        double small = print(Integer.toString(size), measure.apply(size), "");
        double large = print(Integer.toString(size * 10), measure.apply(size * 10), "");
        System.out.printf("  => %.2f times the time per decision%n", small / large);
    }

    private static void redis() throws IOException, InterruptedException {
        List<String> peers = RedisContenders.PEERS;
        List<String> ping = List.of("ping");
        try (Processes processes = new Processes()) {
            int port = processes.redis();
            List<Integer> node = List.of(port);
            List<String> all =
                    Stream.concat(ping.stream(), OTHER_ALGORITHMS.stream()).toList();
            compare("Redis, 1 thread, 1 key", OURS, peers, ping, name -> redis(name, 1, 1, port, node));
            compare("Redis, 64 threads, 10,000 keys", OURS, peers, all, name -> redis(name, 64, 10_000, port, node));
            compare(
                    "Redis, 64 threads, 1 key",
                    OURS,
                    peers,
                    List.of("refused"),
                    name -> redis(name, 64, 1, port, node));
            compare(
                    "Redis, tolerance 0.1, 64 threads, 1,000 keys",
                    "tolerant",
                    peers,
                    List.of(),
                    name -> redis(name, 64, 1000, port, node));
            try (DistantRedis distant = new DistantRedis(port)) {
                compare(
                        "Redis 1 ms away, 64 threads, 10,000 keys",
                        OURS,
                        peers,
                        ping,
                        name -> redis(name, 64, 10_000, distant.port(), node));
            }
            List<Integer> nodes = processes.redisCluster();
            compare(
                    "Redis Cluster, 64 threads, 10,000 keys",
                    OURS,
                    peers,
                    List.of(),
                    name -> redis(name, 64, 10_000, nodes.get(0), nodes));
        }
    }

    private static double redis(String name, int threads, int keys, int port, List<Integer> nodes) {
        for (int node : nodes) {
            Processes.cli(node, "FLUSHALL");
            Processes.cli(node, "CONFIG", "RESETSTAT");
        }
        Rate rate = Jmh.run(
                "RedisBenchmark",
                threads,
                12,
                Map.of("contender", name, "keys", keys, "port", port, "cluster", nodes.size() > 1));
        long scripts = nodes.stream()
                .flatMap(node -> SCRIPT_CALLS
                        .matcher(Processes.cli(node, "INFO", "commandstats"))
                        .results())
                .mapToLong(calls -> Long.parseLong(calls.group(1)))
                .sum();
        try {
            List<Double> report = Files.readAllLines(RedisBenchmark.REPORT).stream()
                    .map(Double::valueOf)
                    .toList();
            return print(
                    name,
                    rate,
                    String.format(
                            "p99 %.3f ms, %.5f script calls per decision",
                            report.get(1) / 1e6, (double) scripts / report.get(0)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void compare(String title, String ours, List<String> peers, List<String> also, Measure measure) {
        System.out.println("\n" + title);
        double own = measure.of(ours);
        double best = peers.stream().mapToDouble(measure::of).max().orElseThrow();
        also.forEach(measure::of);
        System.out.printf("  => %.2f times the fastest peer%n", own / best);
    }

    /** Measures a contender, prints its line, and returns its throughput. */
    private interface Measure {
        double of(String contender);
    }

    private static double print(String name, Rate rate, String more) {
        System.out.printf("  %-24s %-16s %s%n", name, rate, more);
        return rate.median();
    }
}
