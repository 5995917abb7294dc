package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Contenders that each have JVMs of their own, and keep them from one row to the next. */
final class Contest implements AutoCloseable {
    static final String OURS = "ours";

    /** The last release, in place of the current code. */
    static final String RELEASE = "release";

    /** In a worker: the load of the row that is being measured. */
    private static @Nullable Load load;

    private final Processes processes = new Processes();
    private final Map<String, List<Worker>> workers = new HashMap<>();
    private final Schedule schedule;
    private boolean cold = true;

    /** Runs in the contender's worker. */
    interface LoadFactory extends Serializable {
        Load create(String contender) throws Exception;
    }

    Contest(Schedule schedule) {
        this.schedule = schedule;
    }

    static List<String> oursAnd(List<String> peers, String... others) {
        return Stream.of(List.of(OURS), peers, List.of(others))
                .flatMap(List::stream)
                .toList();
    }

    Results measure(String title, List<String> contenders, LoadFactory factory) throws IOException {
        return measure(title, contenders, List.of(), factory);
    }

    /** The Redis servers on these ports are emptied first, and their work is measured too. */
    Results measure(String title, List<String> contenders, List<Integer> redis, LoadFactory factory)
            throws IOException {
        redis.forEach(node -> Processes.cli(node, "FLUSHALL"));
        for (String name : contenders) {
            for (int jvm = 0; jvm < schedule.jvms(); jvm++) {
                if (workersOf(name).size() == jvm) {
                    workersOf(name)
                            .add(new Worker(processes, name.equals(RELEASE) ? Classpath.RELEASE : Classpath.CURRENT));
                }
                workersOf(name).get(jvm).call(() -> {
                    load = factory.create(name);
                    return true;
                });
            }
        }
        double seconds = schedule.turn();
        Results results = new Results(
                title,
                contenders,
                schedule,
                cold,
                (name, jvm) -> RedisUsage.during(
                        redis,
                        () -> workersOf(name)
                                .get(jvm)
                                .call(() -> requireNonNull(load).run(seconds))));
        cold = false;
        contenders.forEach(name -> workersOf(name).forEach(worker -> worker.call(Contest::closeLoad)));
        return results;
    }

    private List<Worker> workersOf(String contender) {
        return workers.computeIfAbsent(contender, first -> new ArrayList<>());
    }

    private static boolean closeLoad() throws Exception {
        requireNonNull(load).close();
        load = null;
        return true;
    }

    @Override
    public void close() {
        processes.close();
    }
}
