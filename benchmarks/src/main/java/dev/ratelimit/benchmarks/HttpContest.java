package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ratelimit.benchmarks.HttpSetUp.Kind;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.util.Assert;

/**
 * Applications that stay up and take turns under load. They share their JVMs, and so the compiled code of the server and
 * of Spring: from one JVM to the next, that code's speed moves by more than a limiter costs.
 */
final class HttpContest implements AutoCloseable {
    private static final Schedule SCHEDULE = new Schedule(2, 30, 1, 1, 6);

    /** A turn is as long as a report may wait, so that it holds as many reports as any such stretch of a steady load. */
    private static final Schedule WITH_REPORTS = new Schedule(2, 30, 0, 2, 6);

    private static final Duration LAST_REPORTS = Duration.ofMillis(2300);
    private static final int FLOODING_CLIENTS = 1000;

    /** Few connections leave the compiler's threads more of the CPU. */
    private static final int WARM_UP_CONNECTIONS = 4;

    private final Processes processes = new Processes();
    private final List<Server> servers = new ArrayList<>();
    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Classpath classpath;
    private boolean cold = true;
    private int unusedClient = HttpSetUp.CLIENTS;

    /** A JVM with its own Redis, and the port of each set-up that runs in it. */
    private record Server(Worker worker, int redis, Map<HttpSetUp, Integer> ports) {
        URI url(HttpSetUp setUp, String path) {
            int redis = this.redis; // a task cannot take this record along
            int port = ports.computeIfAbsent(setUp, first -> worker.call(() -> setUp.start(redis)));
            return URI.create("http://127.0.0.1:" + port + path);
        }

        Sample turn(HttpSetUp setUp, String path, double seconds) {
            boolean usesRedis = setUp.kind() == Kind.COUNTS_IN_REDIS || setUp.kind() == Kind.REPORTS_LATER;
            Sample sample = RedisUsage.during(
                    usesRedis ? List.of(redis) : List.of(), () -> load(setUp, path, Wrk.CONNECTIONS, seconds));
            awaitReports(setUp);
            return sample;
        }

        Sample load(HttpSetUp setUp, String path, int connections, double seconds) {
            boolean refused = setUp.kind() == Kind.REFUSES;
            return new Wrk(url(setUp, path), refused ? FLOODING_CLIENTS : HttpSetUp.CLIENTS, refused)
                    .run(worker, connections, seconds);
        }
    }

    HttpContest(Classpath classpath) {
        this.classpath = classpath;
    }

    Results measure(String title, String path, List<HttpSetUp> setUps) throws IOException, InterruptedException {
        while (servers.size() < SCHEDULE.jvms()) {
            servers.add(new Server(new Worker(processes, classpath), processes.redis(), new HashMap<>()));
        }
        for (Server server : servers) {
            warmUp(server, path, setUps);
        }
        cold = false;
        Map<String, HttpSetUp> byName = new HashMap<>();
        setUps.forEach(setUp -> byName.put(setUp.name(), setUp));
        Schedule schedule =
                setUps.stream().anyMatch(setUp -> setUp.kind() == Kind.REPORTS_LATER) ? WITH_REPORTS : SCHEDULE;
        setUps.forEach(HttpContest::awaitReports);
        Results results = new Results(
                title,
                setUps.stream().map(HttpSetUp::name).toList(),
                schedule,
                false,
                (name, jvm) -> servers.get(jvm).turn(requireNonNull(byName.get(name)), path, schedule.turn()));
        for (HttpSetUp setUp : setUps) {
            if (setUp.kind() != Kind.COUNTS_NOTHING && setUp.kind() != Kind.REFUSES) {
                checkCounting(servers.get(0).url(setUp, path));
            }
            // No batch holds more than one request of each connection.
            Assert.state(
                    setUp.kind() != Kind.COUNTS_IN_REDIS
                            || results.median(Metric.SCRIPT_CALLS, setUp.name()) >= 1.0 / Wrk.CONNECTIONS,
                    setUp.name() + " did not ask Redis for each request");
        }
        return results;
    }

    /** They would otherwise slow down the next set-up. */
    private static void awaitReports(HttpSetUp setUp) {
        if (setUp.kind() == Kind.REPORTS_LATER) {
            Uninterruptibles.sleepUninterruptibly(LAST_REPORTS);
        }
    }

    private void warmUp(Server server, String path, List<HttpSetUp> setUps) throws IOException, InterruptedException {
        // All are started first, since the classes that a start loads can undo the compiler's work.
        for (HttpSetUp setUp : setUps) {
            URI url = server.url(setUp, path);
            ask(url, unusedClient++);
            if (setUp.kind() == Kind.REFUSES) {
                for (int client = 0; client < FLOODING_CLIENTS; client++) {
                    ask(url, client);
                }
                Assert.state(ask(url, 0).statusCode() == 429, "A spent client was not refused");
            }
        }
        int rounds = (int) Math.ceil(SCHEDULE.firstWarmUp() / setUps.size() / (cold ? 1 : 4));
        for (int round = 0; round < rounds; round++) {
            setUps.forEach(setUp -> server.load(setUp, path, WARM_UP_CONNECTIONS, 1));
        }
    }

    private void checkCounting(URI url) throws IOException, InterruptedException {
        int client = unusedClient++;
        long first = remaining(url, client);
        remaining(url, client); // Gateway's limiter may refill a token in between
        Assert.state(
                remaining(url, client) < first && remaining(url, unusedClient++) == first,
                url + " does not count each client");
    }

    private long remaining(URI url, int client) throws IOException, InterruptedException {
        HttpResponse<?> response = ask(url, client);
        return response.headers()
                .firstValue("X-RateLimit-Remaining")
                .or(() -> response.headers().firstValue("X-Rate-Limit-Remaining"))
                .map(Long::parseLong)
                .orElseThrow(() -> new IllegalStateException(url + " is not limited"));
    }

    private HttpResponse<?> ask(URI url, int client) throws IOException, InterruptedException {
        return http.send(
                HttpRequest.newBuilder(url)
                        .header("X-Forwarded-For", Contender.address(Contender.key(client)))
                        .build(),
                HttpResponse.BodyHandlers.discarding());
    }

    @Override
    public void close() {
        processes.close();
    }
}
