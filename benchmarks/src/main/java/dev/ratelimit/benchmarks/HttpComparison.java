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

/** Loads the same application with and without the limiter. The runs take turns, so that the machine's drift hits all. */
final class HttpComparison {

    private static final int WARM_UP_SECONDS = 30;
    private static final int ROUNDS = 7;
    private static final Pattern RESULT = Pattern.compile("(?s)99%\\s+([\\d.]+)(us|ms|s).*Requests/sec:\\s+([\\d.]+)");

    private HttpComparison() {}

    static void run() throws IOException, InterruptedException {
        try (Processes processes = new Processes()) {
            String redis = "--spring.data.redis.port=" + processes.redis();
            String shared = "--rate-limit.store=redis";
            Map<String, Integer> ports = new LinkedHashMap<>();
            String without = "--spring.autoconfigure.exclude=" + RateLimitAutoConfiguration.class.getName();
            ports.put("none", start(processes, without));
            ports.put("headers only", start(processes, without, "--headers-only=true"));
            ports.put("local", start(processes));
            ports.put(
                    "tolerant Redis",
                    start(
                            processes,
                            redis,
                            shared,
                            "--rate-limit.redis.key-prefix=tolerant",
                            "--rate-limit.redis.tolerance=0.1"));
            ports.put("exact Redis", start(processes, redis, shared, "--rate-limit.redis.key-prefix=exact"));
            for (String path : List.of("filter", "annotation")) {
                ports.values().forEach(port -> load(port, path, WARM_UP_SECONDS));
            }
            for (String path : List.of("filter", "annotation")) {
                compare(path, ports);
            }
        }
    }

    private static void compare(String path, Map<String, Integer> ports) {
        Map<String, List<Result>> results = new LinkedHashMap<>();
        for (int round = 0; round < ROUNDS; round++) {
            ports.forEach((name, port) ->
                    results.computeIfAbsent(name, absent -> new ArrayList<>()).add(load(port, path, 3)));
        }
        System.out.println("\nHTTP, " + path);
        double unlimited = Rate.of(requireNonNull(results.get("none")).stream().mapToDouble(Result::perSecond))
                .median();
        results.forEach((name, runs) -> {
            Rate rate = Rate.of(runs.stream().mapToDouble(Result::perSecond));
            double p99 = Rate.of(runs.stream().mapToDouble(Result::p99Millis)).median();
            System.out.printf("  %-24s %-16s p99 %.2f ms, share %.2f%n", name, rate, p99, rate.median() / unlimited);
        });
    }

    private static int start(Processes processes, String... options) throws IOException, InterruptedException {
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
                "--rate-limit.redis.on-failure=refuse",
                "--rate-limit.redis.timeout=10s",
                "--rate-limit.policies.p.paths=/filter",
                "--rate-limit.policies.p.limit=" + Contender.AMPLE,
                "--rate-limit.policies.p.period=365d"));
        command.addAll(List.of(options));
        processes.serve(port, command);
        return port;
    }

    private static Result load(int port, String path, int seconds) {
        String output = Processes.output(
                "wrk", "-t1", "-c64", "-d" + seconds + "s", "--latency", "http://127.0.0.1:" + port + "/" + path);
        Matcher result = RESULT.matcher(output);
        Assert.state(result.find() && !output.contains("Non-2xx"), output);
        double toMillis = result.group(2).equals("us") ? 0.001 : result.group(2).equals("ms") ? 1 : 1000;
        return new Result(Double.parseDouble(result.group(3)), Double.parseDouble(result.group(1)) * toMillis);
    }

    private record Result(double perSecond, double p99Millis) {}
}
