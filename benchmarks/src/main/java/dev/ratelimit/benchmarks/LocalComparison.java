package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Comparison.OTHER_ALGORITHMS;
import static dev.ratelimit.benchmarks.Comparison.OURS;
import static dev.ratelimit.benchmarks.LocalContenders.PEERS;

import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Speed, memory and growth within one process. */
final class LocalComparison {

    private LocalComparison() {}

    static void speed() {
        List<String> floor = List.of("floor");
        List<String> all =
                Stream.concat(floor.stream(), OTHER_ALGORITHMS.stream()).toList();
        for (int keys : new int[] {1, 100_000}) {
            String title = "Local, " + keys + " keys, ";
            Results.compare(title + "1 thread", OURS, PEERS, all, name -> measure(name, keys, 1, false));
            Results.compare(title + "2 threads", OURS, PEERS, floor, name -> measure(name, keys, 2, false));
        }
        Results.compare("Local, refused, 1 key, 1 thread", OURS, PEERS, List.of(), name -> measure(name, 1, 1, true));
    }

    private static Sample measure(String name, int keys, int threads, boolean spent) {
        return Jmh.run("LocalBenchmark", threads, 3, 3, Map.of("contender", name, "keys", keys, "spent", spent));
    }

    static void heap() throws Exception {
        System.out.println("\nHeap per client, key included, at 100,000 and 1,000,000 keys");
        for (String name : Stream.of(List.of(OURS), OTHER_ALGORITHMS, PEERS)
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

    static void growth() {
        grow("keys", 100_000, keys -> measure(OURS, keys, 1, false));
        grow("path policies", 20, size -> Jmh.run("GrowthBenchmark.paths", 1, 5, 3, Map.of("size", size)));
        grow("entries in a log", 10_000, size -> Jmh.run("GrowthBenchmark.log", 1, 3, 3, Map.of("size", size)));
    }

    private static void grow(String what, int size, IntFunction<Sample> measure) {
        String small = Integer.toString(size);
        String large = Integer.toString(size * 10);
        Results results = Results.inTurns(List.of(small, large), each -> measure.apply(Integer.parseInt(each)));
        results.print("Growth, " + what);
        System.out.printf("  => %.2f times the time per decision%n", results.rate(small) / results.rate(large));
    }
}
