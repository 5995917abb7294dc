package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.Assert;

/** Loads the same application with and without the limiter. */
final class HttpComparison {

    /** From one start to the next, an application's speed can move by more than the limiter costs. */
    private static final int STARTS = 5;

    private static final List<String> PATHS = List.of("filter", "annotation");
    private static final String NONE = "no limiter";
    private static final Pattern RESULT = Pattern.compile("(?s)99%\\s+([\\d.]+)(us|ms|s).*Requests/sec:\\s+([\\d.]+)");

    private HttpComparison() {}

    static void run() throws IOException, InterruptedException {
        Map<String, List<String>> setUps = setUps();
        Map<String, Results> byPath = new LinkedHashMap<>();
        PATHS.forEach(path -> byPath.put(path, new Results()));
        for (int i = 0; i < STARTS; i++) {
            try (Processes processes = new Processes()) {
                int redis = processes.redis();
                Map<String, Integer> ports = new LinkedHashMap<>();
                for (Map.Entry<String, List<String>> setUp : setUps.entrySet()) {
                    ports.put(setUp.getKey(), warmUp(start(processes, redis, setUp.getValue())));
                }
                byPath.forEach((path, results) -> measure(ports, path, results));
            }
        }
        byPath.forEach((path, results) -> {
            results.print("HTTP, " + path);
            setUps.keySet().stream()
                    .skip(1)
                    .forEach(name ->
                            System.out.printf("  => %s: share %.2f%n", name, results.rate(name) / results.rate(NONE)));
        });
    }

    private static Map<String, List<String>> setUps() {
        String without = "--spring.autoconfigure.exclude=" + RateLimitAutoConfiguration.class.getName();
        Map<String, List<String>> setUps = new LinkedHashMap<>();
        setUps.put(NONE, List.of(without));
        setUps.put("headers", List.of(without, "--floor.headers=true"));
        setUps.put("local", List.of());
        setUps.put("tolerant Redis", List.of("--rate-limit.store=redis", "--rate-limit.redis.tolerance=0.1"));
        setUps.put("headers and PING", List.of(without, "--floor.headers=true", "--floor.ping=true"));
        setUps.put("exact Redis", List.of("--rate-limit.store=redis"));
        return setUps;
    }

    /** Mostly on few connections, which leave the compiler's threads more of the CPU. */
    private static int warmUp(int port) {
        for (int connections : new int[] {2, 2, 64}) {
            PATHS.forEach(path -> load(port, path, connections, 4));
        }
        return port;
    }

    private static void measure(Map<String, Integer> ports, String path, Results results) {
        Results turns = Results.inTurns(
                List.copyOf(ports.keySet()), name -> load(requireNonNull(ports.get(name)), path, 64, 2));
        ports.keySet().forEach(name -> results.add(name, turns.median(name)));
    }

    private static int start(Processes processes, int redis, List<String> options)
            throws IOException, InterruptedException {
        int port = Processes.freePort();
        String classpath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(entry -> new File(entry).getAbsolutePath())
                .collect(Collectors.joining(File.pathSeparator));
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms1g",
                "-Xmx1g",
                "-cp",
                classpath,
                HttpApplication.class.getName(),
                "--server.address=127.0.0.1",
                "--server.port=" + port,
                "--spring.data.redis.url=redis://127.0.0.1:" + redis,
                "--rate-limit.redis.key-prefix=" + port,
                "--rate-limit.redis.on-failure=refuse",
                "--rate-limit.redis.timeout=10s",
                "--rate-limit.policies.p.paths=/filter",
                "--rate-limit.policies.p.limit=" + Contender.AMPLE,
                "--rate-limit.policies.p.period=365d"));
        command.addAll(options);
        processes.serve(port, command);
        return port;
    }

    private static Sample load(int port, String path, int connections, int seconds) {
        String output = Processes.output(
                "wrk",
                "-t1",
                "-c" + connections,
                "-d" + seconds + "s",
                "--latency",
                "http://127.0.0.1:" + port + "/" + path);
        Matcher result = RESULT.matcher(output);
        Assert.state(result.find() && !output.contains("Non-2xx"), output);
        double toMillis = result.group(2).equals("us") ? 0.001 : result.group(2).equals("ms") ? 1 : 1000;
        return new Sample(
                Double.parseDouble(result.group(3)), Double.parseDouble(result.group(1)) * toMillis, Double.NaN);
    }
}
