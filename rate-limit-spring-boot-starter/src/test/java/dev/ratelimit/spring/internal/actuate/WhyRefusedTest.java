package dev.ratelimit.spring.internal.actuate;

import static dev.ratelimit.core.HeardThresholds.soon;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.jayway.jsonpath.JsonPath;
import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.OnBothStacks;
import dev.ratelimit.spring.support.SharedApps;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** What support has to go on when a customer asks about a 429. */
class WhyRefusedTest {

    private static final String ENDPOINT = "/actuator/ratelimit";

    @AutoClose
    private static final SharedApps APPS = new SharedApps(WhyRefusedTest::builder);

    private static App.Builder builder() {
        App.Builder builder = App.with(Items.class, Observations.class)
                .properties("management.endpoints.web.exposure.include=ratelimit")
                .policy("closed", "paths=/items/**,/other/**", "limit=0", "period=1d")
                .policy("tried", "limit=1", "period=1d", "shadow=true")
                .policy("annotated", "limit=0", "period=1d");
        for (String name : List.of("used", "idle", "overridden", "blocked", "capped")) {
            builder.policy(name, "limit=100", "period=1d", "plans.pro.limit=1000");
        }
        return builder;
    }

    @OnBothStacks
    void showsAKeyUnderEveryPolicyThatKnowsIt(String server) {
        App app = APPS.on(server);
        app.limiter("used").forPlan("pro").tryAcquire("user:alice", 150);
        app.limiter("idle").tryAcquire("user:bob");
        app.limiter("overridden").override("user:alice", Quota.UNLIMITED, ofHours(1));
        app.limiter("blocked").block("user:alice", ofHours(1));
        app.limiter("capped").overrideAll(Quota.of(5), ofHours(1));

        String body = app.get(ENDPOINT + "?key=user:alice").body();

        Map<String, Map<String, Object>> policies = JsonPath.read(body, "policies");
        assertThat(policies).containsOnlyKeys("used", "overridden", "blocked");
        assertThat(body)
                .contains(
                        "\"source\":\"plan\",\"limit\":1000,\"capacity\":1000,\"remaining\":850,\"retryAfter\":\"PT0S\",\"resetAfter\":\"PT3H36M\",\"plan\":\"pro\"",
                        "\"blockedFor\":\"PT1H\"");
        assertThat(app.get(ENDPOINT + "/used?key=user:alice").body()).contains("\"remaining\":850");
        assertThat(app.get(ENDPOINT + "/used?key=user:alice&plan=free").body())
                .contains("\"limit\":100,", "\"remaining\":0");
        assertThat(app.get(ENDPOINT + "?key=alice").body()).contains("\"policies\":{}", "user:acme");
        assertThat(app.get(ENDPOINT + "?key=").status()).isEqualTo(400);
    }

    @OnBothStacks
    void aShadowPolicyIsNotTakenForTheOneThatRefuses(String server) {
        App app = APPS.on(server);
        app.limiter("tried").tryAcquire("user:carol");
        app.limiter("used").tryAcquire("user:carol");

        String body = app.get(ENDPOINT + "?key=user:carol").body();

        Map<String, Map<String, Object>> policies = JsonPath.read(body, "policies");
        assertThat(policies.get("tried")).containsEntry("remaining", 0).containsEntry("shadow", true);
        assertThat(policies.get("used")).doesNotContainKey("shadow");
    }

    @ParameterizedTest
    @ValueSource(strings = {"local", "redis", "jdbc"})
    void theLastPlanIsKnownUnderEveryAlgorithmUnlessSomethingElseGivesTheLimit(String store) {
        try (App app = builder().store(store).start()) {
            for (Algorithm algorithm : Algorithm.values()) {
                Policy.Builder policy = Policy.builder(algorithm.toString())
                        .algorithm(algorithm)
                        .limit(100)
                        .plan("pro", 1000)
                        .plan("team", 500)
                        .quotaResolver((name, key) -> key.equals("user:contract") ? Quota.of(500) : null);
                app.limiters()
                        .update((algorithm == Algorithm.CONCURRENCY ? policy : policy.period(ofDays(366))).build());
                RateLimiter limiter = app.limiter(algorithm.toString());
                limiter.override("user:overridden", Quota.of(7), ofHours(1));
                List<Decision> running = List.of(
                        limiter.forPlan("team").charge("user:upgraded", 1),
                        limiter.forPlan("PRO").charge("user:upgraded", 1),
                        limiter.forPlan("pro").charge("user:downgraded", 1),
                        limiter.charge("user:downgraded", 1),
                        limiter.forPlan("pro").charge("user:contract", 1),
                        limiter.forPlan("pro").charge("user:overridden", 1));

                assertThat(Stream.of("upgraded", "downgraded", "contract", "overridden")
                                .map(user -> app.get(ENDPOINT + "/" + algorithm + "?key=user:" + user)
                                        .body())
                                .map(body -> JsonPath.read(body, "source") + " " + JsonPath.read(body, "limit")))
                        .as("%s", algorithm)
                        .containsExactly("plan 1000", "policy 100", "resolver 500", "override 7");
                running.forEach(Decision::release);
            }
        }
    }

    @OnBothStacks
    void theObservationNamesThePolicyAndTheRoute(String server) {
        App app = APPS.on(server);
        List<String> observed = app.bean(Observations.class).requests;

        Stream.of("/items/7", "/items/new", "/other/7", "/annotated/7", "/free").forEach(app::get);
        app.send("POST", "/items/7", "");

        soon(() -> observed.size() >= 6);
        assertThat(observed)
                .containsExactlyInAnyOrder(
                        "/items/{id} closed",
                        "/items/new closed",
                        "/other/** closed",
                        "/annotated/{id} annotated",
                        "/free none",
                        "/items/** closed");
    }

    @Test
    void theExceptionSaysHowLongToWait() {
        ManualTimeSource time = new ManualTimeSource(Instant.EPOCH);
        Policy policy =
                Policy.builder("api").limit(1).period(Duration.ofSeconds(12)).build();
        try (RateLimiters limiters =
                RateLimiters.builder().timeSource(time).policy(policy).build()) {
            RateLimiter limiter = limiters.get("api");
            limiter.acquire("k");

            time.advance(ofMillis(1));
            assertThatThrownBy(() -> limiter.acquire("k"))
                    .hasMessage("Rate limit exceeded: api. Try again in 12 seconds.");
            time.advance(ofMillis(11_900));
            assertThatThrownBy(() -> limiter.acquire("k")).hasMessageEndingWith(" in 1 second.");
            assertThatThrownBy(() -> limiter.acquire("k", 2))
                    .hasMessageEndingWith("never fit within the rate limit. Waiting will not help.");
        }
    }

    @RestController
    static class Items {

        @GetMapping({"/items/{id}", "/items/new", "/free"})
        public String item() {
            return "ok";
        }

        @GetMapping("/annotated/{id}")
        @RateLimited("annotated")
        public String annotated() {
            return "ok";
        }
    }

    static class Observations implements ObservationHandler<Observation.Context> {

        final List<String> requests = new CopyOnWriteArrayList<>();

        @Override
        public boolean supportsContext(Observation.Context context) {
            return true;
        }

        @Override
        public void onStop(Observation.Context context) {
            KeyValue uri = context.getLowCardinalityKeyValue("uri");
            KeyValue policy = context.getHighCardinalityKeyValue("ratelimit.policy");
            if (uri != null && !uri.getValue().startsWith(ENDPOINT)) {
                requests.add(uri.getValue() + " " + (policy == null ? "none" : policy.getValue()));
            }
        }
    }
}
