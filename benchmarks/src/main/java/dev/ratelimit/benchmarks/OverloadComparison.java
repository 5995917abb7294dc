package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.shedding.Tally;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/**
 * Overloads real servers, with each load shedder in front. The variable {@code BENCHMARK_ONLY} narrows that to some cases,
 * servers or shedders, as in {@code "flood netty ours"}.
 */
final class OverloadComparison {

    /** Light runs share the machine, up to this many requests a second. */
    private static final int SHARED_RATE = 4500;

    private static final List<String> ONLY =
            List.of(System.getenv().getOrDefault("BENCHMARK_ONLY", "").split(" ", -1));

    private record Run(OverloadServer server, Shedder shedder) {}

    private OverloadComparison() {}

    static void run() throws IOException {
        try (Processes processes = new Processes()) {
            Map<OverloadServer, Worker> workers = new EnumMap<>(OverloadServer.class);
            for (OverloadServer server : chosen(List.of(OverloadServer.values()), Enum::name)) {
                if (server == OverloadServer.VIRTUAL && Runtime.version().feature() < 21) {
                    System.out.println("Skipping virtual threads: they need Java 21.");
                } else {
                    workers.put(server, startWorker(processes));
                }
            }
            for (OverloadCase scenario : chosen(OverloadCase.ALL, OverloadCase::name)) {
                System.out.printf(
                        "%n%s: %s. Polite clients' share answered; all answers a second; their 99th percentile; shed.%n",
                        scenario.name(), scenario.server());
                compare(scenario, workers);
            }
        }
    }

    /** Real clients have machines of their own, so a busy server must not take the CPU from them. */
    private static Worker startWorker(Processes processes) throws IOException {
        Worker worker = new Worker(processes, Classpath.SHEDDING);
        worker.call(() -> {
            // Linux has a priority for each thread, which the threads that it starts inherit.
            Path thread = Path.of("/proc/thread-self");
            String id = Files.exists(thread)
                    ? thread.toRealPath().getFileName().toString()
                    : "" + ProcessHandle.current().pid();
            return Processes.output("renice", "-n", "15", "-p", id);
        });
        return worker;
    }

    private static void compare(OverloadCase scenario, Map<OverloadServer, Worker> workers) throws IOException {
        // Only the first application finds its JVM cold, and it warms the JVM up for the others.
        boolean cold = scenario.equals(OverloadCase.COLD) || scenario.equals(OverloadCase.WARM_UP);
        List<Shedder> all = chosen(List.of(Shedder.values()), Enum::name);
        List<Shedder> shedders = cold ? all.subList(0, 1) : all;
        List<Run> runs = workers.keySet().stream()
                .flatMap(server -> shedders.stream().map(shedder -> new Run(server, shedder)))
                .toList();
        int together = cold || scenario.server().isCpuBound() ? 1 : (int) Math.max(1, SHARED_RATE / scenario.rate());
        for (int first = 0; first < runs.size(); first += together) {
            measure(scenario, runs.subList(first, Math.min(runs.size(), first + together)), workers);
        }
    }

    private static void measure(OverloadCase scenario, List<Run> runs, Map<OverloadServer, Worker> workers)
            throws IOException {
        boolean onCpu = scenario.server().isCpuBound();
        int size = scenario.server().workers();
        List<OverloadTraffic> traffic = new ArrayList<>();
        for (Run run : runs) {
            OverloadServer server = run.server;
            Shedder shedder = run.shedder;
            int port = requireNonNull(workers.get(server)).call(() -> server.start(shedder, onCpu, size));
            traffic.add(new OverloadTraffic(scenario, port));
        }
        FixedRateLoad.run(traffic, scenario.seconds());
        workers.values().forEach(worker -> worker.call(OverloadServer::stopAll));
        for (int i = 0; i < runs.size(); i++) {
            print(runs.get(i), scenario.marks(), traffic.get(i).polite, traffic.get(i).all);
        }
    }

    private static void print(Run run, List<Integer> marks, Tally polite, Tally all) {
        System.out.printf("  %-8s%-10s", run.server, run.shedder);
        for (int i = 1; i < marks.size(); i++) {
            int from = marks.get(i - 1);
            int to = marks.get(i);
            System.out.printf(
                    " | %d-%d s: %5.1f%% %4.0f/s %4.0f ms %5.2f%%",
                    from,
                    to,
                    100 * polite.answeredShare(from, to),
                    all.answeredEachSecond(from, to),
                    1000 * all.p99(from, to),
                    100 * all.shedShare(from, to));
        }
        System.out.println();
    }

    private static <T> List<T> chosen(List<T> all, Function<T, String> name) {
        List<T> named = all.stream()
                .filter(each -> ONLY.contains(name.apply(each).toLowerCase(Locale.ROOT)))
                .toList();
        return named.isEmpty() ? all : named;
    }
}
