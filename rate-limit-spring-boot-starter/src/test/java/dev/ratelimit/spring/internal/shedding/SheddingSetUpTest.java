package dev.ratelimit.spring.internal.shedding;

import static dev.ratelimit.spring.support.Shedding.awaitIdle;
import static dev.ratelimit.spring.support.Shedding.entry;
import static dev.ratelimit.spring.support.Shedding.finished;
import static dev.ratelimit.spring.support.Shedding.shedder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Usage;
import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.spring.internal.settings.ConfigurationRefresher;
import dev.ratelimit.spring.internal.startup.FeaturesInUse;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.App.Response;
import dev.ratelimit.spring.support.Manual;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.Secured;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.ai.mcp.annotation.McpTool;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.graphql.data.method.annotation.QueryMapping;
import org.springframework.stereotype.Controller;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The properties of load shedding, and the features that need an application of their own. */
@Tag("full")
@ExtendWith(OutputCaptureExtension.class)
@SuppressWarnings("FutureReturnValueIgnored") // many requests only occupy a place
class SheddingSetUpTest {

    private static final String[] ONE = entry("one", "paths=/**", "max-concurrency=1", "max-wait=0s");

    private static App.Builder application(Class<?>... beans) {
        return App.with(Stream.concat(Stream.of(Work.class), Stream.of(beans)).toArray(Class<?>[]::new))
                .policy("paced", "limit=1", "period=1s");
    }

    private static void run(App app, String path, String... headers) {
        App.sendAsync(app.port(), "GET", "/public/" + path, "", headers);
        app.bean(Work.class).awaitStart(path.substring(path.lastIndexOf('/') + 1));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {api: {paths: /x, limit: 5}} | api.limit: there is no such setting | are paths, exclude-paths, methods, grpc, key, priority
            {paths: /x} | rate-limit.load-shedding.paths: a load shedder needs both a name | load-shedding.api.paths
            {paths: [/x, /y]} | rate-limit.load-shedding.paths[0] | load-shedding.api.paths
            {Api: {paths: /x}} | Api: that is not a valid name | lower-case
            {my-api: {paths: /x}, myapi: {paths: /y}} | for the same name | Rename
            {api: {key: ip}} | api: it has neither paths nor grpc | Add paths
            {api: {grpc: "*", methods: GET}} | do nothing without paths | add paths
            {api: {grpc: Orders}} | api.grpc: 'Orders' is neither | shop.Orders/Get
            {api: {paths: /x/.*}} | api.paths: '/x/.*' is a regular expression | Write /x/**
            {api: {paths: /x, methods: FETCH, enabled: false}} | api.methods: 'FETCH' | GET, POST
            {api: {paths: /x, max-concurrency: 100001}} | api.max-concurrency: 100001 is not allowed | from 1 to 100000
            {api: {paths: /x, max-concurrency: 0}} | api.max-concurrency: 0 | from 1
            {api: {paths: /x, max-concurrency: 1.000}} | api.max-concurrency: 1.0 | digits alone
            {api: {paths: /x, maxConcurrency: ""}} | api.maxconcurrency: it is empty | Give it a value
            {api: {paths: /x, max-concurrency: ""}} | api.max-concurrency: it is empty | Give it a value
            {api: {paths: /x, max-wait: 250}} | api.max-wait: '250' has no unit | ms
            {api: {paths: /x, max-wait: 1h}} | api.max-wait: 1h | from 0s to 1m
            {api: {paths: /x, key: "#tenant"}} | api.key | /{name}
            {api: {paths: /x, priority: high, enabled: false}} | api.priority | 'high' is unknown
            """)
    void aWrongSettingStopsTheStart(String yaml, String problem, String fix, CapturedOutput log) {
        assertThatThrownBy(() -> App.with()
                        .lean()
                        .yaml("rate-limit.load-shedding: " + yaml)
                        .start()
                        .close())
                .isNotNull();

        assertThat(log.getAll()).contains("APPLICATION FAILED TO START", problem, fix);
    }

    @Test
    void environmentVariablesDefineAnEntryInEitherSpelling(CapturedOutput log) {
        Map<String, Object> variables = Map.of(
                "RATE_LIMIT_LOAD_SHEDDING_MY_API_PATHS", "/a/**,/b",
                "RATE_LIMIT_LOAD_SHEDDING_MY_API_EXCLUDE_PATHS_0", "/a/c",
                "RATELIMIT_LOADSHEDDING_MYDB_MAXCONCURRENCY", "7");
        App.with()
                .lean()
                .variables(variables)
                .properties(entry("my-db", "paths=/db", "key=ip"))
                .start()
                .close();

        assertThat(log.getOut())
                .contains(
                        "Load shedding:",
                        "my-api: on /a/**, /b except /a/c, by client",
                        "my-db: on /db, by ip; at most 7 at once")
                .doesNotContain("mydb");
    }

    /** Tomcat's valve replaces the peer's address, so that a client could otherwise name its own. */
    @Test
    void theManualsOneLineIsEnoughBehindAProxy() throws IOException {
        try (App app = Manual.example("load-shedding.md", "# Load shedding", Anything.class)
                .lean()
                .properties("rate-limit.trusted-proxies=127.0.0.1", "server.forward-headers-strategy=native")
                .start()) {
            assertThat(app.get("/api/items", "X-Forwarded-For", "203.0.113.1").status())
                    .isEqualTo(200);

            await().until(() -> finished(shedder(app, "api")) == 1);
            assertThat(app.bean(FeaturesInUse.class).anyLimit()).isTrue();
        }
    }

    @OnBothStacks
    void theManualsKeyAndPriorityWork(String server) throws IOException {
        try (App app = Manual.example("load-shedding.md", "## Who goes first", Anything.class, Secured.class)
                .secured()
                .server(server)
                .start()) {
            assertThat(app.get("/api/acme/items", Secured.basic("admin", "secret"))
                            .status())
                    .isEqualTo(200);

            await().until(() -> finished(shedder(app, "api")) == 1);
        }
    }

    @OnBothStacks
    void aPathVariableCanBeTheKey(String server) {
        try (App app = application()
                .lean()
                .server(server)
                .properties(entry(
                        "tenants", "paths=/public/{tenant}/**", "key=#tenant", "max-concurrency=2", "max-wait=0s"))
                .start()) {
            run(app, "acme/work/first");

            assertThat(app.get("/public/acme/quick").status()).isEqualTo(503);
            assertThat(app.get("/public/other/quick").status()).isEqualTo(200);
        }
    }

    @Test
    void theGlobalSwitchTurnsItOff() {
        try (App app = application()
                .lean()
                .properties(ONE)
                .properties("rate-limit.enabled=false")
                .start()) {
            run(app, "x/work/first");

            assertThat(app.get("/public/x/quick").status()).isEqualTo(200);
        }
    }

    @Test
    void oneClientCannotTakeAllThreadsButAsynchronousRequestsTakeNone() {
        try (App app = application()
                .lean()
                .properties(entry("all", "paths=/**", "max-wait=0s"))
                .properties("server.tomcat.threads.max=10", "rate-limit.trusted-proxies=127.0.0.1")
                .start()) {
            IntStream.range(0, 20).forEach(i -> run(app, "x/work/async-" + i));
            IntStream.range(0, 7).forEach(i -> run(app, "x/blocking/" + i));
            await().until(() -> app.get("/public/x/quick").status() == 200);
            run(app, "x/blocking/7");

            assertThat(app.get("/public/x/quick").status()).isEqualTo(503);
            assertThat(app.get("/public/x/quick", "X-Forwarded-For", "203.0.113.1")
                            .status())
                    .isEqualTo(200);
            app.bean(Work.class).endAll(app);
        }
    }

    @ParameterizedTest
    @CsvSource({"/public/x/quick, 503", "/closed, 429"})
    void slowUploadsThatAreTurnedAwayDoNotTakeTomcatsLastThreads(String path, int status) throws IOException {
        List<Socket> uploads = new ArrayList<>();
        try (App app = application()
                .lean()
                .properties(entry("one", "paths=/public/x/**", "max-concurrency=1", "max-wait=0s"))
                .policy("closed", "paths=/closed", "limit=0", "period=1m")
                .properties("server.tomcat.threads.max=10")
                .start()) {
            run(app, "x/work/first");
            for (int i = 0; i < 15; i++) {
                Socket upload = new Socket(InetAddress.getLoopbackAddress(), app.port());
                uploads.add(upload);
                upload.setSoTimeout(10_000);
                upload.getOutputStream()
                        .write(("POST " + path + " HTTP/1.1\r\nHost: test\r\nContent-Length: 100\r\n\r\nfirst part")
                                .getBytes(StandardCharsets.US_ASCII));

                assertThat(upload.getInputStream().readNBytes(12))
                        .asString(StandardCharsets.US_ASCII)
                        .isEqualTo("HTTP/1.1 " + status);
            }

            assertThat(app.get("/public/other/quick").status()).isEqualTo(200);
            for (Socket upload : uploads) {
                upload.close();
            }
        }
    }

    @RestController
    @CrossOrigin("https://shop.example")
    static class Shared {

        @GetMapping("/shared")
        String shared() {
            return "ok";
        }
    }

    @OnBothStacks
    void aScriptCanReadTheAnswerAndABrowserGetsTheApplicationsPage(String server) throws IOException {
        try (App app = application(Shared.class)
                .lean()
                .server(server)
                .properties(ONE)
                .properties("spring.web.resources.static-locations=classpath:/error-pages/static/")
                .start()) {
            run(app, "x/work/first");

            Response shed = app.get("/shared", "Origin", "https://shop.example", "Accept", "text/html");

            assertThat(shed.status()).isEqualTo(503);
            assertThat(shed.header("Access-Control-Allow-Origin")).isEqualTo("https://shop.example");
            assertThat(shed.header("Access-Control-Expose-Headers")).contains("Retry-After");
            assertThat(shed.body())
                    .isEqualTo(Files.readString(Path.of("src/test/resources/error-pages/static/error/503.html")));
        }
    }

    @Test
    void aShedRequestIsNotBilled() {
        try (App app = application()
                .lean()
                .store("jdbc")
                .properties(ONE)
                .properties("rate-limit.filter-order=0")
                .policy(
                        "billed",
                        "paths=/**",
                        "key=ip",
                        "limit=100",
                        "period=1d",
                        "algorithm=fixed-window",
                        "keep-usage=30d")
                .start()) {
            run(app, "x/work/first");
            assertThat(app.statuses(3, "/public/x/quick")).containsOnly(503);
            app.bean(Work.class).endAll(app);
            assertThat(app.get("/public/x/quick").status()).isEqualTo(200);

            await().untilAsserted(() -> assertThat(app.limiter("billed").usage("ip:127.0.0.1"))
                    .extracting(Usage::used)
                    .containsExactly(2L));
            assertThat(app.limiter("billed").peek("ip:127.0.0.1").remaining()).isEqualTo(95);
        }
    }

    @OnBothStacks
    void aRefreshKeepsAShedderUnlessItsCeilingChanges(String server) {
        try (App app = application()
                .server(server)
                .properties("spring.cloud.refresh.enabled=true")
                .start()) {
            refresh(app, ONE);
            LoadShedder first = shedder(app, "one");
            run(app, "x/work/first");

            refresh(app, entry("one", "max-wait=1ms", "key=ip"));
            refresh(app, entry("one", "max-concurrency=9", "priority=nonsense"));
            assertThat(shedder(app, "one")).isSameAs(first);
            assertThat(app.get("/public/x/quick").status()).isEqualTo(503);

            refresh(app, entry("one", "priority=1"));
            assertThat(app.get("/public/x/quick").status()).isEqualTo(200);
            MeterRegistry meters = app.bean(MeterRegistry.class);
            assertThat(meters.get("ratelimit.shedding.limit").gauge().value()).isEqualTo(9);
            app.bean(Work.class).end("first");
            await().until(() -> first.running() == 0);

            refresh(app, entry("one", "enabled=false"));
            assertThat(meters.find("ratelimit.shedding.limit").gauge()).isNull();
        }
    }

    private static void refresh(App app, String... pairs) {
        MapPropertySource source = (MapPropertySource)
                app.bean(ConfigurableEnvironment.class).getPropertySources().get("test");
        Stream.of(pairs)
                .map(pair -> pair.split("=", 2))
                .forEach(pair -> source.getSource().put(pair[0], pair[1]));
        app.bean(ConfigurationRefresher.class).onApplicationEvent(new EnvironmentChangeEvent(Set.of()));
    }

    @Controller
    static class Handlers {

        @QueryMapping
        String hello() {
            return "Hello";
        }

        @McpTool
        String search() {
            return "Found";
        }
    }

    @OnBothStacks
    void aRefusedGraphQlOperationSaysNothingAboutTheCapacity(String server) {
        try (App app = App.with(Handlers.class)
                .lean()
                .graphQl()
                .server(server)
                .properties(entry("one", "paths=/**"))
                .properties("spring.graphql.schema.locations=classpath:library/")
                .policy("queries", "graphql=true", "limit=1", "period=1m")
                .start()) {
            assertOnlyTheFirstCounts(app, "/graphql", "{\"query\":\"{ hello }\"}", "RATE_LIMITED");
        }
    }

    @Test
    void aRefusedToolCallSaysNothingAboutTheCapacity() {
        try (App app = App.with(Handlers.class)
                .lean()
                .springAi("mcp.server")
                .properties(entry("one", "paths=/**"))
                .properties("spring.ai.mcp.server.protocol=stateless")
                .policy("tools", "tools=*", "limit=1", "period=1m")
                .start()) {
            assertOnlyTheFirstCounts(
                    app,
                    "/mcp",
                    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"search\",\"arguments\":{}}}",
                    "Rate limit exceeded");
        }
    }

    private static void assertOnlyTheFirstCounts(App app, String path, String body, String refusal) {
        String[] headers = {
            "Content-Type",
            "application/json",
            "Accept",
            path.equals("/mcp") ? "application/json, text/event-stream" : "application/json"
        };
        assertThat(app.send("POST", path, body, headers).body()).doesNotContain(refusal);
        assertThat(app.send("POST", path, body, headers).body()).contains(refusal);

        awaitIdle(app);
        assertThat(finished(shedder(app, "one"))).isOne();
    }
}
