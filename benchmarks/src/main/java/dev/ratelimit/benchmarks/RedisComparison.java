package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.RedisContenders.PEERS;

import dev.ratelimit.benchmarks.Load.Mode;
import java.io.IOException;
import java.util.List;

/**
 * Decisions against one Redis set-up.
 *
 * @param port where the contenders connect
 * @param nodes the ports of the servers behind it
 */
record RedisComparison(Contest contest, String setUp, int port, List<Integer> nodes) {
    private static final Schedule SCHEDULE = new Schedule(2, 8, 1.2, 0.4, 4);
    private static final int KEYS = 10_000;
    private static final int THREADS = 64;
    private static final int IN_FLIGHT = 256;

    static void single() throws IOException, InterruptedException {
        try (Processes processes = new Processes();
                Contest contest = new Contest(SCHEDULE)) {
            int port = processes.redis();
            RedisComparison near = new RedisComparison(contest, "Redis", port, List.of(port));
            near.compare(Mode.BLOCKING, THREADS, KEYS, 0);
            near.compare(Mode.BLOCKING, THREADS, 1, 0);
            if (!Schedule.QUICK) {
                near.compare(Mode.BLOCKING, 1, 1, 0);
                try (DistantRedis distant = new DistantRedis(port, 1)) {
                    new RedisComparison(contest, "Redis 1 ms away", distant.port(), List.of(port))
                            .compare(Mode.BLOCKING, THREADS, KEYS, 0);
                }
                near.compare(Mode.BLOCKING, THREADS, 1000, 0.1);
            }
        }
    }

    static void async() throws IOException, InterruptedException {
        try (Processes processes = new Processes();
                Contest contest = new Contest(SCHEDULE)) {
            int port = processes.redis();
            for (int keys : new int[] {KEYS, 1}) {
                new RedisComparison(contest, "Redis", port, List.of(port)).compare(Mode.ASYNC, IN_FLIGHT, keys, 0);
            }
        }
    }

    static void cluster() throws IOException, InterruptedException {
        try (Processes processes = new Processes();
                Contest contest = new Contest(SCHEDULE)) {
            List<Integer> nodes = processes.redisCluster();
            new RedisComparison(contest, "Redis Cluster", nodes.get(0), nodes).compare(Mode.BLOCKING, THREADS, KEYS, 0);
        }
    }

    private void compare(Mode mode, int callers, int keys, double tolerance) throws IOException {
        int port = this.port; // a task cannot take this record along
        boolean cluster = nodes.size() > 1;
        contest.measure(
                        "%s, %s: %d, keys: %,d, tolerance: %s"
                                .formatted(
                                        setUp,
                                        mode == Mode.ASYNC ? "calls in flight" : "threads",
                                        callers,
                                        keys,
                                        tolerance),
                        Contest.oursAnd(PEERS, Floor.NAME),
                        nodes,
                        name -> new Load(
                                RedisContenders.create(
                                        name,
                                        port,
                                        cluster,
                                        LocalContenders.policy(OURS, Contender.limitFor(keys))
                                                .tolerance(tolerance)),
                                keys,
                                mode,
                                callers))
                .ratioToFastest(OURS, PEERS)
                .ratio(Metric.RATE, OURS, Floor.NAME);
    }

    static void features() throws IOException, InterruptedException {
        try (Processes processes = new Processes();
                Contest contest = new Contest(new Schedule(1, 6, 1.2, 0.4, 4))) {
            int port = processes.redis();
            List<String> names =
                    List.of(Features.PLAIN, Features.CALENDAR, Features.THRESHOLDS, Features.SLOT, Features.SETTLE);
            Results usual = features(contest, port, KEYS, names);
            features(contest, port, 10 * KEYS, names).growthFrom(usual);
        }
    }

    /** Two plain decisions are the floor. */
    static void settling() throws IOException, InterruptedException {
        try (Processes processes = new Processes();
                Contest contest = new Contest(new Schedule(2, 8, 1.2, 0.4, 8))) {
            features(contest, processes.redis(), KEYS, List.of(Features.PLAIN, Features.TWICE, Features.SETTLE));
        }
    }

    private static Results features(Contest contest, int port, int keys, List<String> names) throws IOException {
        return contest.measure(
                        "Redis features, %d threads, %,d keys".formatted(THREADS, keys),
                        names,
                        List.of(port),
                        name -> new Load(RedisContenders.feature(name, port, keys), keys, Mode.BLOCKING, THREADS))
                .ratiosTo(Metric.TIME, Features.PLAIN);
    }
}
