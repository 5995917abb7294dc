package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.micrometer.metrics.test.autoconfigure.AutoConfigureMetrics;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.ActiveProfiles;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Runs the dashboard's and the alerts' queries on a real Prometheus that scrapes the sample. Its Redis is absent. */
@Tag("full")
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "spring.datasource.url=jdbc:h2:mem:monitoring",
            "rate-limit.load-shedding.api.paths=/api/**",
            "rate-limit.policies.monthly.store=jdbc",
            "rate-limit.policies.search.store=redis"
        })
@ActiveProfiles("jdbc")
@AutoConfigureMetrics
@DirtiesContext
class MonitoringTest {

    private static final Path FILES = Path.of("../monitoring").toAbsolutePath();
    private static final Pattern METER = Pattern.compile("ratelimit_\\w+");

    private final RestClient http = RestClient.create();
    private String api;
    private Process prometheus;

    @LocalServerPort
    int port;

    @DynamicPropertySource
    static void noRedis(DynamicPropertyRegistry properties) throws IOException {
        int unused = freePort();
        properties.add("spring.data.redis.port", () -> unused);
    }

    private static int freePort() throws IOException {
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return free.getLocalPort();
        }
    }

    @BeforeEach
    void startPrometheus(@TempDir Path work) throws IOException {
        Path config = Files.writeString(
                work.resolve("prometheus.yml"), """
                global: { scrape_interval: 1s, evaluation_interval: 1s }
                rule_files: ["%s"]
                scrape_configs:
                  - { job_name: sample, metrics_path: /actuator/prometheus, static_configs: [{ targets: ["127.0.0.1:%d"] }] }
                """.formatted(FILES.resolve("prometheus-alerts.yml"), port));
        String address = "127.0.0.1:" + freePort();
        api = "http://" + address + "/api/v1/";
        prometheus = new ProcessBuilder(
                        "prometheus",
                        "--config.file=" + config,
                        "--storage.tsdb.path=" + work.resolve("data"),
                        "--web.listen-address=" + address,
                        "--log.level=error")
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    @AfterEach
    void stopPrometheus() throws InterruptedException {
        prometheus.destroyForcibly().waitFor();
    }

    private JsonNode get(String path, Object... values) {
        return http.get()
                .uri(api + path, values)
                .retrieve()
                .body(JsonNode.class)
                .get("data");
    }

    private JsonNode query(String expression) {
        return get("query?query={query}", expression).get("result");
    }

    private static Stream<String> metersIn(String text) {
        return METER.matcher(text).results().map(MatchResult::group);
    }

    @Test
    void everyQueryNamesMetersThatExistAndTheAlertsSeeAFloodAndAnOutage() throws IOException {
        await().atMost(Duration.ofMinutes(2))
                .ignoreExceptionsInstanceOf(RestClientException.class)
                .untilAsserted(() -> {
                    for (int i = 0; i < 50; i++) {
                        http.get()
                                .uri("http://127.0.0.1:{port}/api/hello", port)
                                .exchange((request, response) -> true);
                    }
                    assertThat(get("alerts").findValuesAsString("alertname"))
                            .contains("RateLimitRefusesMany", "RateLimitStoreIsDown");
                });

        JsonNode rules = get("rules");
        assertThat(rules.findValuesAsString("health")).hasSize(5).containsOnly("ok");
        String dashboard = Files.readString(FILES.resolve("grafana-dashboard.json"));
        assertThat(Stream.concat(
                        metersIn(dashboard),
                        metersIn(rules.findValuesAsString("query").toString())))
                .isSubsetOf(get("label/__name__/values")
                        .valueStream()
                        .map(JsonNode::asString)
                        .toList());
        assertThat(JsonMapper.shared().readTree(dashboard).findValuesAsString("expr"))
                .hasSize(13)
                .allSatisfy(panel -> assertThat(
                                query(panel.replace("$job", "sample").replace("$__rate_interval", "5m")))
                        .as(panel)
                        .isNotEmpty());
    }
}
