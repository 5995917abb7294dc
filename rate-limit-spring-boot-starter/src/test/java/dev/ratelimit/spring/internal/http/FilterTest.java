package dev.ratelimit.spring.internal.http;

import static java.time.Duration.ofSeconds;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Policies;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.Secured;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hc.client5.http.classic.methods.HttpGet;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.greenbytes.http.sfv.Parser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.json.JsonParserFactory;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

class FilterTest {

    private static App.Builder limiting(String paths, String... settings) {
        return App.with(Anything.class)
                .lean()
                .policy("api", "paths=" + paths, "limit=2", "period=1m")
                .policy("api", settings);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tomcat", "jetty", "netty"})
    void refusesWithBothHeaderFamiliesAndAProblem(String server) {
        try (App app = App.with(Anything.class)
                .server(server)
                .policy("api", "paths=/**", "limit=100", "period=1m")
                .policy("search", "paths=/search", "limit=5", "period=1m")
                .start()) {
            App.Response first = app.get("/search");
            assertThat(first.header("X-RateLimit-Remaining")).isEqualTo("4");
            assertThat(first.header("Retry-After")).isNull();
            app.statuses(4, "/search");

            App.Response refused = app.get("/search");
            assertThat(refused.status()).isEqualTo(429);
            assertThat(refused.headers().map())
                    .containsEntry("retry-after", List.of("12"))
                    .containsEntry("x-ratelimit-limit", List.of("5"))
                    .containsEntry("x-ratelimit-remaining", List.of("0"))
                    .containsEntry("x-ratelimit-reset", List.of("1798761660"))
                    .containsEntry("ratelimit-policy", List.of("\"api\";q=100;w=60, \"search\";q=5;w=60"))
                    .containsEntry("ratelimit", List.of("\"api\";r=95;a=95, \"search\";r=0;t=12;a=0;w=12"))
                    .containsEntry("cache-control", List.of("no-store"))
                    .containsEntry("content-type", List.of("application/problem+json"));
            assertThat(JsonParserFactory.getJsonParser().parseMap(refused.body()))
                    .containsEntry("type", "https://iana.org/assignments/http-problem-types#quota-exceeded")
                    .containsEntry("status", 429)
                    .containsEntry("violated-policies", List.of("search"));
            for (String name : List.of("RateLimit", "RateLimit-Policy")) {
                assertThat(Parser.parseList(refused.header(name)).serialize()).isEqualTo(refused.header(name));
            }
            app.time().advance(ofSeconds(12));
            assertThat(app.get("/search").status()).isEqualTo(200);
        }
    }

    @Test
    void aShortWaitIsOneSecondAndAShortPeriodHasNoWindow() {
        try (App app = limiting("/**", "limit=1", "period=200ms").start()) {
            assertThat(app.get("/").header("RateLimit-Policy")).isEqualTo("\"api\";q=1");
            assertThat(app.get("/").header("Retry-After")).isEqualTo("1");
        }
    }

    @Test
    void aStockClientGetsThroughOnItsFirstRetry() throws IOException {
        try (App app = limiting("/**", "limit=1", "period=1500ms")
                        .store("redis")
                        .start();
                CloseableHttpClient client = HttpClients.createDefault()) {
            AtomicInteger refusals = new AtomicInteger();
            app.limiters().onDecision(decision -> refusals.addAndGet(decision.allowed() ? 0 : 1));
            for (int i = 0; i < 2; i++) {
                int status =
                        client.execute(new HttpGet("http://127.0.0.1:" + app.port()), response -> response.getCode());
                assertThat(status).isEqualTo(200);
            }
            assertThat(refusals).hasValue(1);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "/api/x, /api/x, /%61pi/x, /api/x;a=1,",
        "/items/*, /items/1, /items/1, /items/2,",
        "api/**, /api, /api/a, /api/b/c,",
        "/api/**, /shop/api/x, /shop/api/y, /shop/api/z, server.servlet.context-path=/shop",
        "/api/**, /app/api/x, /app/api/y, /app/api/z, spring.mvc.servlet.path=/app",
        "/app/api/**, /app/api/x, /app/api/y, /app/api/z, spring.mvc.servlet.path=/app",
        "/api/**, /api/x, /other/../api/x, //api/x,",
        "/login, /login, /login/, /login/,",
        "/api/x, /api/x, /%61pi/x, /api/x;a=1, spring.main.web-application-type=reactive",
        "/api/x, /api/x/, /other/%2e%2e/api/x, //api/./x, spring.main.web-application-type=reactive"
    })
    void everySpellingOfAPathHasOneCounter(String paths, String first, String second, String third, String setting) {
        try (App app = limiting(paths)
                .properties(requireNonNullElse(setting, "unused="))
                .start()) {
            assertThat(Stream.of(first, second, third).map(path -> app.get(path).header("X-RateLimit-Remaining")))
                    .containsExactly("1", "0", "0");
            assertThat(app.get(third).status()).isEqualTo(429);
        }
    }

    @OnBothStacks
    void excludedPathsAndOtherMethodsAreFreeAndHeadCountsAsGet(String server) {
        try (App app = limiting("/api/**", "exclude-paths=/api/health/**", "methods=get")
                .server(server)
                .start()) {
            assertThat(app.send("POST", "/api/x", "").header("RateLimit")).isNull();
            assertThat(app.get("/api/health").header("RateLimit")).isNull();
            assertThat(app.get("/other").header("RateLimit")).isNull();
            assertThat(app.send("HEAD", "/api/x", "").header("X-RateLimit-Remaining"))
                    .isEqualTo("1");
            assertThat(app.get("/api/health/../x").header("X-RateLimit-Remaining"))
                    .isEqualTo("0");
        }
    }

    @OnBothStacks
    void aKeyIsAValueAndAnAbsentOneIsTheClient(String server) {
        try (App app = limiting("/t/{tenant}", "key=#tenant")
                .policy("keyed", "paths=/keyed", "key=header('X-Api-Key')", "limit=2", "period=1m")
                .policy("all", "paths=/all", "key=GLOBAL", "limit=2", "period=1m")
                .server(server)
                .start()) {
            app.get("/t/acme");
            app.get("/keyed", "X-Api-Key", "#{T(java.lang.System).exit(1)}");
            app.get("/keyed");
            app.get("/all");
            assertThat(app.limiter("api").peek(Keys.value("acme")).remaining()).isOne();
            assertThat(app.limiter("keyed")
                            .peek(Keys.value("#{T(java.lang.System).exit(1)}"))
                            .remaining())
                    .isOne();
            assertThat(app.limiter("keyed").peek(Keys.ip("127.0.0.1")).remaining())
                    .isOne();
            assertThat(app.limiter("all").peek(Keys.GLOBAL).remaining()).isOne();
        }
    }

    @OnBothStacks
    void aCostThatCanNeverFitIsRefusedWithoutRetryAfter(String server) {
        try (App app =
                limiting("/**", "limit=10", "cost=param('size')").server(server).start()) {
            for (String size :
                    List.of("-5", "9223372036854775807", "11", "1e999999999", "NaN", "many", "9".repeat(2000))) {
                App.Response refused = app.get("/?size=" + size);
                assertThat(refused.status()).as(size).isEqualTo(429);
                assertThat(refused.header("Retry-After")).isNull();
                assertThat(refused.body()).contains(size.equals("11") ? "never fit" : "invalid cost");
            }
            assertThat(Stream.of("/", "/?size=0", "/?size=2.1", "/?size=1e-999999999")
                            .map(path -> app.get(path).header("X-RateLimit-Remaining")))
                    .containsExactly("9", "8", "5", "4");
        }
    }

    @OnBothStacks
    @ExtendWith(OutputCaptureExtension.class)
    void aFailingExpressionErrsTowardLimitingAndIsLoggedOnceWithoutTheClientsText(String server, CapturedOutput log) {
        try (App app = limiting(
                        "/**",
                        "when=T(Integer).parseInt(param('n')) > 0",
                        "key=request.session",
                        "refund-when=exception.message == ''")
                .server(server)
                .start()) {
            assertThat(app.statuses(3, "/?n=0")).containsOnly(200);
            assertThat(app.statuses(3, "/?n=secret")).containsExactly(200, 200, 429);
            assertThat(log.getAll())
                    .containsOnlyOnce("api.when: the expression")
                    .containsOnlyOnce("api.key: the expression")
                    .doesNotContain("secret");
        }
    }

    @OnBothStacks
    void headersCanBeChosenAndAShadowSendsNone(String server) {
        try (App app = limiting("/ietf", "headers=ietf")
                .properties("rate-limit.headers=x-ratelimit")
                .policy("old", "paths=/old", "limit=1", "period=1m")
                .policy("quiet", "paths=/quiet", "limit=1", "period=1m", "headers=none")
                .policy("trial", "paths=/trial", "limit=1", "period=1m", "shadow=true")
                .server(server)
                .start()) {
            Function<String, Stream<String>> names =
                    path -> app.get(path).headers().map().keySet().stream().filter(name -> name.contains("ratelimit"));
            assertThat(names.apply("/ietf")).containsExactly("ratelimit", "ratelimit-policy");
            assertThat(names.apply("/old"))
                    .containsExactly("x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset");
            assertThat(Stream.of("/quiet", "/quiet", "/trial").flatMap(names)).isEmpty();
            assertThat(app.get("/quiet").header("Retry-After")).isEqualTo("60");
            assertThat(app.get("/quiet").body()).doesNotContain("quiet");
            assertThat(app.statuses(2, "/trial")).containsOnly(200);
        }
    }

    @ParameterizedTest
    @CsvSource({"local, tomcat", "redis, tomcat", "redis, netty"})
    void anUpgradeAppliesOnTheNextRequestAndKeepsTheUsage(String store, String server) {
        try (App app = limiting("/**", "period=1d", "plans.pro.limit=3", "plans.staff.unlimited=true")
                .store(store)
                .properties("rate-limit.plan=header('Plan')")
                .server(server)
                .start()) {
            assertThat(app.statuses(3, "/", "Plan", "unknown")).containsExactly(200, 200, 429);
            assertThat(app.statuses(2, "/", "Plan", "PRO")).containsExactly(200, 429);
            App.Response staff = app.get("/", "Plan", "staff");
            assertThat(staff.status()).isEqualTo(200);
            assertThat(staff.header("RateLimit")).isNull();
        }
    }

    @OnBothStacks
    void switchedOffItAdmitsEverythingAndNeedsNoRedis(String server) {
        try (App app = limiting("/**")
                .properties("rate-limit.enabled=false", "rate-limit.store=redis", "spring.application.name=test")
                .server(server)
                .start()) {
            assertThat(app.statuses(5, "/")).containsOnly(200);
            assertThat(Policies.admitted(app.limiter("api"), "k", 5)).isEqualTo(5);
        }
    }

    @RestController
    static class Gateway {
        @GetMapping("/proxied")
        ResponseEntity<String> proxied(@RequestParam String left) {
            return ResponseEntity.ok()
                    .header("X-RateLimit-Limit", "50")
                    .header("x-ratelimit-remaining", left)
                    .header("RateLimit", "limit=50, remaining=" + left)
                    .body("ok");
        }
    }

    @OnBothStacks
    void ofOurHeadersAndAnUpstreamsTheTighterSetIsSent(String server) {
        try (App app = App.with(Gateway.class)
                .server(server)
                .policy("api", "paths=/**", "limit=10", "period=1m")
                .start()) {
            Function<String, List<String>> headers = left -> Stream.of(
                            "X-RateLimit-Limit",
                            "X-RateLimit-Remaining",
                            "X-RateLimit-Reset",
                            "RateLimit",
                            "RateLimit-Policy")
                    .map(app.get("/proxied?left=" + left)::header)
                    .toList();

            assertThat(headers.apply("3")).containsExactly("50", "3", null, "limit=50, remaining=3", null);
            assertThat(headers.apply("49"))
                    .containsExactly("10", "8", "1798761612", "\"api\";r=8;t=12;a=8;w=12", "\"api\";q=10;w=60");
            assertThat(headers.apply("many")).startsWith("10", "7");
        }
    }

    @OnBothStacks
    void aWildcardLeavesHealthProbesAloneButNotPasswordGuessesSentToThem(String server) {
        try (App app = App.with(Secured.class, Anything.class)
                .secured()
                .properties(
                        "management.endpoints.web.base-path=/public",
                        "management.endpoint.health.probes.enabled=true",
                        "management.endpoint.health.probes.add-additional-paths=true")
                .policy("address", "paths=/**", "key=ip", "limit=1", "period=1m")
                .policy("user", "paths=/public/**", "key=client", "limit=1", "period=1m")
                .policy("named", "paths=/public/health/readiness", "key=client", "limit=1", "period=1m")
                .server(server)
                .start()) {
            assertThat(app.statuses(2, "/public/other")).containsExactly(200, 429);

            assertThat(app.statuses(2, "/public/health")).containsOnly(200);
            assertThat(app.statuses(2, "/public/health/liveness")).containsOnly(200);
            assertThat(app.get("/livez").status()).isNotEqualTo(429);

            assertThat(app.statuses(2, "/public/health/readiness")).containsExactly(200, 429);
            assertThat(app.get("/public/health/../other").status()).isEqualTo(429);
            assertThat(app.send("POST", "/public/health", "").status()).isEqualTo(429);
            assertThat(app.get("/public/health", Secured.basic("ann", "guess")).status())
                    .isEqualTo(429);
        }
    }
}
