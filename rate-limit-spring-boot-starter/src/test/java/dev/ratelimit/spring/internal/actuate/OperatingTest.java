package dev.ratelimit.spring.internal.actuate;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Policies;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.RedisServer;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class OperatingTest {

    private static final String CLIENT = "/actuator/ratelimit/api?key=ip:127.0.0.1";

    private static App.Builder app() {
        return App.with(Anything.class)
                .properties(
                        "management.endpoints.web.exposure.include=ratelimit,health", "rate-limit.plan=header('Plan')")
                .policy("api", "paths=/api", "limit=2", "period=1d", "plans.pro.limit=10");
    }

    @OnBothStacks
    void countsEachOutcomeWithoutAClientInATag(String server) {
        try (App app = app().store("redis")
                .policy("trial", "paths=/api", "limit=1", "period=1d", "shadow=true")
                .policy("paced", "limit=1", "period=1h", "max-wait=1h")
                .server(server)
                .start()) {
            app.statuses(3, "/api");
            Policies.admitted(app.limiter("paced"), "k", 2);
            MeterRegistry meters = app.bean(MeterRegistry.class);
            assertThat(meters.get("ratelimit.decisions").counters())
                    .filteredOn(counter -> counter.count() > 0)
                    .map(OperatingTest::describe)
                    .containsExactlyInAnyOrder(
                            "allowed api 2",
                            "refused api 1",
                            "allowed trial 1",
                            "shadowed trial 2",
                            "allowed paced 1",
                            "delayed paced 1");
            assertThat(meters.get("ratelimit.redis.calls").timer().count()).isGreaterThanOrEqualTo(5);
            assertThat(Stream.of("degraded", "waiting", "keys")
                            .map(gauge ->
                                    meters.get("ratelimit." + gauge).gauge().value()))
                    .containsExactly(0.0, 0.0, 3.0);
            assertThat(meters.get("ratelimit.evictions").functionCounter().count())
                    .isZero();
        }
    }

    private static String describe(Counter counter) {
        return counter.getId().getTags().stream()
                        .map(tag -> tag.getValue() + " ")
                        .collect(Collectors.joining())
                + (long) counter.count();
    }

    @OnBothStacks
    void showsAClientUnchargedAndResetsNobodyUnlessGranted(String server) {
        try (App app = app().server(server).start()) {
            app.get("/api");
            assertThat(app.get("/actuator/ratelimit").body())
                    .contains("\"store\":\"local\"", "\"state\":\"ok\"", "\"algorithm\":\"token-bucket\"");
            assertThat(app.send("DELETE", CLIENT, "").status()).isNotEqualTo(204);
            assertThat(app.get(CLIENT).body()).contains("\"remaining\":1", "\"resetAfter\":\"PT12H\"");
            assertThat(app.get(CLIENT + "&plan=pro").body()).contains("\"remaining\":9");
            assertThat(app.get("/actuator/ratelimit/nope?key=k").status()).isEqualTo(404);
        }
    }

    @Test
    void aResetReachesEveryInstanceWithinASecond() {
        App.Builder builder = app().store("redis").properties("management.endpoint.ratelimit.access=unrestricted");
        try (App one = builder.start();
                App other = builder.start()) {
            assertThat(other.statuses(3, "/api")).endsWith(429);
            assertThat(one.send("DELETE", CLIENT, "").status()).isEqualTo(204);
            await().atMost(ofMillis(1500)).until(() -> other.get("/api").status() == 200);
        }
    }

    @Test
    void anOutageShowsButLeavesHealthUp() {
        try (App app = app().redis(
                        "spring.data.redis.host=127.0.0.1",
                        "spring.data.redis.port=" + RedisServer.freePort(),
                        "management.health.redis.enabled=false")
                .start()) {
            await().until(() -> app.bean(MeterRegistry.class)
                            .get("ratelimit.degraded")
                            .gauge()
                            .value()
                    == 1);
            assertThat(app.get("/actuator/ratelimit").body()).contains("degraded");
            assertThat(app.get("/actuator/health").body()).contains("UP");
        }
    }
}
