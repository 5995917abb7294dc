package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.LocalContenders.OTHER_ALGORITHMS;
import static dev.ratelimit.benchmarks.LocalContenders.PEERS;

import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/** Speed and memory of the Java API within one process. */
final class LocalComparison {
    private static final long AMPLE_MEMORY = 512L << 20;
    private static final int MILLION = 1_000_000;

    private LocalComparison() {}

    static void peers() throws IOException {
        try (Contest contest = new Contest(new Schedule(3, 1.6, 0.8, 0.2, 4))) {
            for (int keys : new int[] {1, 100_000}) {
                for (int threads = 1; threads <= (Schedule.QUICK ? 1 : 2); threads++) {
                    decide(contest, Contest.oursAnd(PEERS, Floor.NAME), keys, threads)
                            .ratioToFastest(OURS, PEERS);
                }
            }
            if (!Schedule.QUICK) {
                contest.measure(
                                "Local, refused, 1 key, 1 thread",
                                Contest.oursAnd(PEERS),
                                name -> Load.inProcess(
                                        LocalContenders.create(name, 1).spent(), 1))
                        .ratioToFastest(OURS, PEERS);
            }
        }
    }

    static void algorithms() throws IOException {
        try (Contest contest = new Contest(new Schedule(1, 1.6, 0.8, 0.2, 4))) {
            for (int keys : new int[] {1, 100_000}) {
                decide(contest, Contest.oursAnd(OTHER_ALGORITHMS), keys, 1).ratiosTo(Metric.TIME, OURS);
            }
        }
    }

    private static Results decide(Contest contest, List<String> contenders, int keys, int threads) throws IOException {
        return contest.measure(
                "Local, keys: %,d, threads: %d".formatted(keys, threads),
                contenders,
                name -> new Load(
                        LocalContenders.create(name, Contender.limitFor(keys)), keys, Load.Mode.IN_PROCESS, threads));
    }

    static void features() throws IOException {
        try (Contest contest = new Contest(new Schedule(2, 1.6, 0.8, 0.2, 4))) {
            Results usual = features(contest, 10_000);
            if (!Schedule.QUICK) {
                features(contest, 100_000).growthFrom(usual);
            }
        }
    }

    private static Results features(Contest contest, int keys) throws IOException {
        List<String> contenders =
                Stream.concat(Features.ALL.stream(), Stream.of(Floor.NAME)).toList();
        return contest.measure(
                        "Local features, %,d keys".formatted(keys),
                        contenders,
                        name -> Load.inProcess(Features.local(name, keys, AMPLE_MEMORY), keys))
                .ratiosTo(Metric.TIME, Features.PLAIN);
    }

    static void memory() throws IOException {
        String few = "10,000, ample memory";
        String many = "a million, ample memory";
        String full = "a million, full memory";
        String floor = "a million, floor";
        try (Contest contest = new Contest(new Schedule(2, 2, 2, 0.4, 4))) {
            contest.measure("Local, by the number of clients", List.of(few, many, full, floor), name -> {
                        int keys = name.equals(few) ? 10_000 : MILLION;
                        long maxSize = name.equals(full) ? MemoryCapacity.MAX_SIZE : AMPLE_MEMORY;
                        return Load.inProcess(
                                Features.local(name.equals(floor) ? Floor.NAME : Features.PLAIN, keys, maxSize), keys);
                    })
                    .ratio(Metric.TIME, many, few)
                    .ratio(Metric.TIME, many, floor)
                    .ratio(Metric.TIME, full, many)
                    .added(Metric.BYTES, full, many);
        }
    }

    static void heap() throws Exception {
        System.out.println("\nHeap per client, key included, at 100,000 and 1,000,000 keys");
        for (String name : Contest.oursAnd(OTHER_ALGORITHMS, PEERS.toArray(String[]::new))) {
            System.out.printf(
                    "  %-24s %d and %d bytes%n", name, bytesPerKey(name, 100_000), bytesPerKey(name, MILLION));
        }
        MemoryCapacity.print();
    }

    private static long bytesPerKey(String name, int keys) throws Exception {
        Contender contender = LocalContenders.create(name, 100);
        long before = usedHeap();
        Assert.state(
                IntStream.range(0, keys).mapToObj(Contender::key).allMatch(contender.limiter()),
                "A new client was refused");
        long bytes = (usedHeap() - before) / keys;
        contender.resources().close();
        return bytes;
    }

    private static long usedHeap() throws InterruptedException {
        Thread.sleep(500); // for Caffeine's upkeep
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
