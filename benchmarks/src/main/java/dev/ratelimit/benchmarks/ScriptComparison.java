package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.Contest.RELEASE;

import java.io.IOException;
import java.util.List;
import org.springframework.util.Assert;

/** Redis's own time for a decision, against the last release. */
final class ScriptComparison {
    private static final int KEYS = 10_000;
    private static final int FULL_BATCH = 128;

    /** With this many threads and this long a delay, a full batch is waiting whenever one may leave. */
    private static final int THREADS = 8 * FULL_BATCH;

    private static final int DELAY_MILLIS = 20;

    private ScriptComparison() {}

    static void tokenBucket() throws IOException, InterruptedException {
        run(List.of("token-bucket"), new Schedule(1, 2, 1, 1, 6));
    }

    static void otherAlgorithms() throws IOException, InterruptedException {
        run(LocalContenders.OTHER_ALGORITHMS, new Schedule(1, 0.5, 0.5, 0.5, 3));
    }

    private static void run(List<String> algorithms, Schedule schedule) throws IOException, InterruptedException {
        try (Processes processes = new Processes();
                Contest contest = new Contest(schedule)) {
            int redis = processes.redis();
            try (DistantRedis distant = new DistantRedis(redis, DELAY_MILLIS)) {
                for (String algorithm : algorithms) {
                    measure(contest, algorithm, redis, redis, 1);
                    measure(contest, algorithm, redis, distant.port(), FULL_BATCH);
                }
            }
        }
    }

    private static void measure(Contest contest, String algorithm, int redis, int port, int batch) throws IOException {
        List<String> contenders = List.of(OURS, RELEASE);
        Results results = contest.measure(
                        "Script time, %s, in batches of %d".formatted(algorithm, batch),
                        contenders,
                        List.of(redis),
                        name -> new Load(
                                RedisContenders.create(
                                        name, port, false, LocalContenders.policy(algorithm, Contender.limitFor(KEYS))),
                                KEYS,
                                Load.Mode.BLOCKING,
                                batch == 1 ? 1 : THREADS))
                .ratio(Metric.SCRIPT_TIME, OURS, RELEASE);
        for (String name : contenders) {
            // The first and the last batches of a turn are smaller.
            double size = 1 / results.median(Metric.SCRIPT_CALLS, name);
            Assert.state(size > 0.5 * batch && size < 1.25 * batch, name + " sent batches of " + size);
        }
    }
}
