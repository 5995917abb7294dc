package dev.ratelimit.spring.internal.shedding;

import static dev.ratelimit.spring.support.Secured.basic;
import static dev.ratelimit.spring.support.Shedding.awaitIdle;
import static dev.ratelimit.spring.support.Shedding.entry;
import static dev.ratelimit.spring.support.Shedding.finished;
import static dev.ratelimit.spring.support.Shedding.shedder;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.App.Response;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.Secured;
import dev.ratelimit.spring.support.SharedApps;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.stereotype.Component;
import reactor.core.publisher.Mono;

/** Who runs, who waits and who is shed. Each path under /public names its entry, and each entry gets three of four permits to wait. */
@SuppressWarnings("FutureReturnValueIgnored") // many requests only occupy a place
class LoadSheddingTest {

    private static final String ADDRESS = "X-Forwarded-For";

    @AutoClose
    private static final SharedApps APPS = new SharedApps(() -> App.with(Work.class, Secured.class, Priorities.class)
            .secured()
            .properties(
                    "rate-limit.trusted-proxies=127.0.0.1",
                    "rate-limit.max-waiting=4",
                    "management.endpoints.web.exposure.include=health,ratelimit",
                    "management.endpoint.health.probes.enabled=true",
                    "management.endpoint.health.probes.add-additional-paths=true")
            .properties(entry("all", "paths=/**"))
            .properties(entry(
                    "one",
                    "paths=/public/one/**",
                    "max-concurrency=1",
                    "max-wait=30s",
                    "priority=@priorities.of(header('X-Priority'), principal)"))
            .properties(entry("five", "paths=/public/five/**", "max-concurrency=5", "max-wait=30s"))
            .properties(entry(
                    "keyed",
                    "paths=/public/keyed/**",
                    "max-concurrency=2",
                    "max-wait=0s",
                    "key=header('X-Key')?.substring(3)"))
            .properties(entry(
                    "brief",
                    "paths=/public/brief/**,/actuator/**,/livez",
                    "exclude-paths=/actuator/ratelimit",
                    "methods=get,options",
                    "max-concurrency=1",
                    "max-wait=10ms"))
            .properties(entry("off", "paths=/**", "max-concurrency=1", "max-wait=0s", "enabled=false"))
            .policy("before", "paths=/public/brief/limited", "key=ip", "limit=5", "period=1m")
            .policy(
                    "after",
                    "paths=/public/*/limited",
                    "key=client",
                    "limit=1",
                    "period=1m",
                    "ban.after=2",
                    "ban.within=1m",
                    "ban.duration=1h")
            .policy("delayed", "paths=/public/*/delayed", "key=client", "limit=1", "period=50ms", "max-wait=1s")
            .policy("paced", "limit=1", "period=50ms", "max-wait=1s"));

    private App app;
    private Work work;

    @Component("priorities")
    public static class Priorities {

        /** Signed-in users come first. Their priority has to be awaited. */
        public Object of(String stated, Object user) {
            return user == null ? stated : Mono.delay(Duration.ofMillis(1)).thenReturn(100);
        }
    }

    private void on(String server) {
        app = APPS.on(server);
        work = app.bean(Work.class);
    }

    @AfterEach
    void noPlaceHasLeaked() {
        work.endAll(app);
    }

    private CompletableFuture<Response> send(String path, String... headers) {
        return App.sendAsync(app.port(), "GET", "/public/" + path, "", headers);
    }

    private CompletableFuture<Response> run(String entry, String id, String... headers) {
        CompletableFuture<Response> response = send(entry + "/work/" + id, headers);
        work.awaitStart(id);
        return response;
    }

    private CompletableFuture<Response> queue(String entry, String id, String... headers) {
        int before = shedder(app, entry).waiting();
        CompletableFuture<Response> response = send(entry + "/work/" + id, headers);
        await().until(() -> shedder(app, entry).waiting() == before + 1);
        return response;
    }

    @OnBothStacks
    void aRequestThatGetsNoPlaceInTimeIsToldWhenToComeBack(String server) {
        on(server);
        run("brief", "first");

        List<Response> shed =
                Stream.generate(() -> app.get("/public/brief/quick")).limit(16).toList();

        assertThat(shed).allSatisfy(response -> {
            assertThat(response.status()).isEqualTo(503);
            assertThat(response.header("Retry-After")).isIn("2", "3", "4", "5");
            assertThat(response.header("Cache-Control")).contains("no-store");
            assertThat(response.header("Content-Type")).isEqualTo("application/problem+json");
            assertThat(response.body()).contains("\"status\":503", "The service is overloaded.");
        });
        assertThat(shed.stream().map(response -> response.header("Retry-After")).distinct())
                .hasSizeGreaterThan(1);
        assertThat(app.get("/public/brief/quick", "Accept", "text/html").body())
                .contains("<h1>Service Unavailable</h1>", "Please try again in");
    }

    @OnBothStacks
    void probesPreflightsAndOtherMethodsAreNotShed(String server) {
        on(server);
        run("brief", "first");
        String[] user = basic("alice", "secret");

        assertThat(app.get("/actuator", user).status()).isEqualTo(503);
        assertThat(Stream.of("/actuator/health", "/actuator/health/readiness", "/livez"))
                .allMatch(probe -> app.get(probe, user).status() == 200);
        assertThat(app.send("POST", "/public/brief/quick", "").status()).isEqualTo(405);
        assertThat(app.send("OPTIONS", "/public/brief/quick", "").status()).isEqualTo(503);
        assertThat(app.send(
                                "OPTIONS",
                                "/public/brief/quick",
                                "",
                                "Origin",
                                "https://a.example",
                                "Access-Control-Request-Method",
                                "GET")
                        .status())
                .isNotEqualTo(503);
    }

    @OnBothStacks
    void aFreePlaceGoesToTheHighestPriorityAndAnInvalidOneIsZero(String server) {
        on(server);
        run("one", "first");
        queue("one", "low", "X-Priority", "-1");
        queue("one", "invalid", "X-Priority", "high");
        queue("one", "user", basic("alice", "secret"));

        for (String id : List.of("first", "user", "invalid", "low")) {
            work.awaitStart(id);
            assertThat(shedder(app, "one").running()).isOne();
            work.end(id);
        }
    }

    /** A waiter that ran on the thread which freed its place would hold up that request's response. */
    @OnBothStacks
    void aWaiterRunsOnOneOfTheServersThreads(String server) {
        on(server);
        run("one", "first");
        CompletableFuture<Response> second = queue("one", "second");

        work.end("first");
        work.end("second");

        assertThat(second.join().status()).isEqualTo(200);
        assertThat(work.threadOf("second").getName()).containsPattern("http-(nio|epoll|kqueue)");
    }

    @OnBothStacks
    void aFloodLeavesRoomForOthersAndIsTheOneThatIsShed(String server) {
        on(server);
        String[] flooder = {ADDRESS, "203.0.113.1"};
        Stream.of("a", "b", "c", "d").forEach(id -> run("five", id, flooder));
        queue("five", "e", flooder);
        run("five", "polite", ADDRESS, "203.0.113.2");
        queue("five", "f", flooder);
        CompletableFuture<Response> newest = queue("five", "g", flooder);

        assertThat(send("five/quick", flooder).join().status()).isEqualTo(503);
        send("five/work/user", basic("alice", "secret", flooder));
        assertThat(newest.join().status()).isEqualTo(503);
        work.end("a");

        work.awaitStart("user");
        assertThat(shedder(app, "five").waiting()).isEqualTo(2);
    }

    @OnBothStacks
    void aKeyThatIsMissingOrFailsIsTheClient(String server) {
        on(server);
        run("keyed", "first");

        assertThat(app.get("/public/keyed/quick").status()).isEqualTo(503);
        assertThat(app.get("/public/keyed/quick", "X-Key", "x").status()).isEqualTo(503);
        assertThat(app.get("/public/keyed/quick", "X-Key", "id-7").status()).isEqualTo(200);
    }

    @OnBothStacks
    void aRequestTakesAPlaceInEveryEntryAndWaitsAtTheNarrowestFirst(String server) {
        on(server);
        run("one", "first");
        queue("one", "second");

        assertThat(shedder(app, "all").running()).isOne();
    }

    @OnBothStacks
    void aShedRequestIsChargedOnlyBeforeAuthenticationAndEarnsNoBan(String server) {
        on(server);
        run("brief", "first");

        assertThat(app.statuses(3, "/public/brief/limited")).containsOnly(503);
        assertThat(app.get("/public/brief/limited", basic("alice", "wrong")).status())
                .isEqualTo(401);
        work.endAll(app);

        assertThat(app.limiter("before").peek("ip:127.0.0.1").remaining()).isOne();
        assertThat(app.get("/public/brief/limited").status()).isEqualTo(200);
    }

    @OnBothStacks
    void aRefusedRequestSaysNothingAboutTheCapacity(String server) {
        on(server);
        long before = finished(shedder(app, "one"));

        assertThat(app.statuses(4, "/public/one/limited")).containsExactly(200, 429, 429, 429);
        assertThat(app.get("/public/one/annotated").status()).isEqualTo(429);

        awaitIdle(app);
        assertThat(finished(shedder(app, "one"))).isEqualTo(before + 1);
    }

    @ParameterizedTest
    @CsvSource({"tomcat, delayed", "tomcat, paced", "netty, delayed", "netty, paced"})
    void aDelayedRequestGivesItsPlaceUp(String server, String policy) {
        on(server);
        app.limiter(policy).tryAcquire("ip:127.0.0.1");
        long before = finished(shedder(app, "one"));

        assertThat(app.get("/public/one/" + policy).status()).isEqualTo(200);

        awaitIdle(app);
        assertThat(finished(shedder(app, "one"))).isEqualTo(before);
    }

    @OnBothStacks
    void theMetersAndTheActuatorShowEachEntry(String server) {
        on(server);
        long shed = shedder(app, "one").shed() + 1;
        run("one", "first");
        Stream.of("a", "b", "c").forEach(id -> queue("one", id));
        assertThat(app.get("/public/one/quick").status()).isEqualTo(503);

        MeterRegistry meters = app.bean(MeterRegistry.class);
        assertThat(Stream.of("limit", "running", "waiting", "shed")
                        .map(name -> meters.get("ratelimit.shedding." + name)
                                .tag("name", "one")
                                .meter()
                                .measure()
                                .iterator()
                                .next()
                                .getValue()))
                .containsExactly(1.0, 1.0, 3.0, (double) shed);
        assertThat(app.get("/actuator/ratelimit", basic("admin", "secret")).body())
                .contains("\"one\":{\"limit\":1,\"running\":1,\"waiting\":3,\"shed\":" + shed + "}")
                .doesNotContain("\"off\"");
    }
}
