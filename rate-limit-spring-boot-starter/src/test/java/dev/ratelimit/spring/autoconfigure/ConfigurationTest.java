package dev.ratelimit.spring.autoconfigure;

import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policies;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.support.App;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.json.JsonParserFactory;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.stereotype.Component;

class ConfigurationTest {

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
            .withPropertyValues("rate-limit.policies.api.limit=5", "rate-limit.policies.api.period=1m");

    static Stream<App.Builder> spellings() {
        return Stream.of(
                App.with().yaml("""
                        rate-limit:
                          policies:
                            api: {paths: [/a, /b], methods: [GET, POST], algorithm: leaky-bucket, limit: 5, period: 1h, max-wait: 2s}
                        """),
                App.with().yaml("""
                        rateLimit:
                          policies:
                            api: {paths: "/a , /b", methods: "get,Post", algorithm: leakyBucket, limit: "5", period: 1H, maxWait: PT2S}
                        """),
                App.with()
                        .policy(
                                "api",
                                "paths[0]=/a",
                                "paths[1]=/b ",
                                "methods=GET, POST",
                                "algorithm=LEAKY_BUCKET",
                                "limit=5 ",
                                "period=60m ",
                                "max_wait=2S"),
                App.with().variables(variables("RATELIMIT", "MAXWAIT")),
                App.with().variables(variables("RATE_LIMIT", "MAX_WAIT")),
                App.with().variables(variables("RATE_LIMIT", "MAXWAIT")),
                App.with().variables(variables("RATELIMIT", "MAX_WAIT")));
    }

    private static Map<String, Object> variables(String prefix, String maxWait) {
        Map<String, Object> variables = new HashMap<>(Map.of("RATE_LIMIT_SERVICE_HOST", "not ours"));
        Map.of(
                        "PATHS",
                        "/a,/b",
                        "METHODS",
                        "get,post",
                        "ALGORITHM",
                        "LEAKY_BUCKET",
                        "LIMIT",
                        "5",
                        "PERIOD",
                        "1h",
                        maxWait,
                        "2s")
                .forEach((name, value) -> variables.put(prefix + "_POLICIES_API_" + name, value));
        return variables;
    }

    @ParameterizedTest
    @MethodSource("spellings")
    @ExtendWith(OutputCaptureExtension.class)
    void everySpellingGivesTheSamePolicy(App.Builder builder, CapturedOutput log) {
        try (App app = builder.start()) {
            assertThat(log.getAll()).containsOnlyOnce("api: 5 per 1h, leaky-bucket, max-wait 2s; on ");
            assertThat(app.get("/a").header("X-RateLimit-Limit")).isEqualTo("5");
            assertThat(app.send("POST", "/b", "").status()).isEqualTo(429);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"RATELIMIT_POLICIES_MYAPI_LIMIT", "RATE_LIMIT_POLICIES_MY_API_LIMIT"})
    void aVariableOverridesAPolicyWithADashInItsName(String variable) {
        try (App app = App.with()
                .withoutWeb()
                .yaml("rate-limit.policies.my-api: {limit: 5, period: 1m}")
                .variables(Map.of(variable, "7"))
                .start()) {
            assertThat(app.limiters().policies()).singleElement().asString().startsWith("my-api: 7 per 1m");
        }
    }

    @Test
    void variablesSetListsAndPlans() {
        Map<String, Object> variables = new HashMap<>(Map.of("RATE_LIMIT_PLAN", "'pro'"));
        Map.of(
                        "LIMIT",
                        "1",
                        "PERIOD",
                        "1m",
                        "PATHS_0",
                        "/a",
                        "PATHS_1",
                        "/b",
                        "EXCLUDE_PATHS",
                        "/a",
                        "PLANS_PRO_LIMIT",
                        "9")
                .forEach((name, value) -> variables.put("RATE_LIMIT_POLICIES_API_KEY_" + name, value));
        try (App app = App.with().variables(variables).start()) {
            assertThat(app.get("/a").header("RateLimit-Policy")).isNull();
            assertThat(app.get("/b").header("RateLimit-Policy")).isEqualTo("\"api-key\";q=9;w=60");
        }
    }

    @Test
    void startsWithoutAnyOptionalLibrary() {
        runner.withClassLoader(new FilteredClassLoader(
                        "jakarta.servlet",
                        "org.springframework.web",
                        "org.springframework.data",
                        "org.springframework.security",
                        "io.micrometer.core",
                        "org.springframework.boot.actuate"))
                .run(context -> assertThat(context)
                        .hasSingleBean(RateLimiters.class)
                        .doesNotHaveBean("dev.ratelimit.metrics")
                        .doesNotHaveBean("dev.ratelimit.filter"));
    }

    @Test
    void redisWithoutSpringDataRedisNamesTheDependency() {
        runner.withClassLoader(new FilteredClassLoader("org.springframework.data"))
                .withPropertyValues("rate-limit.store=redis", "spring.application.name=a")
                .run(context ->
                        assertThat(context).getFailure().hasMessageContaining("spring-boot-starter-data-redis"));
    }

    @Test
    void theApplicationsOwnBeansWin() {
        RateLimiters own = RateLimiters.builder()
                .policy(Policies.policy(Algorithm.FIXED_WINDOW, 1, ofDays(1)).build())
                .build();
        runner.withBean(RateLimiters.class, () -> own).run(context -> {
            assertThat(context).getBean(RateLimiters.class).isSameAs(own);
            assertThat(own.policies()).extracting(Policy::name).containsExactly("api", "p");
        });
    }

    @Component("rateLimitFilter")
    static class Namesake {}

    @Test
    void aBeanThatMerelyHasALikelyNameChangesNothing() {
        try (App app = App.with(Namesake.class)
                .policy("p", "paths=/**", "limit=1", "period=1m")
                .start()) {
            assertThat(app.statuses(2, "/")).endsWith(429);
        }
    }

    @Test
    void aBeanThatMissedItsProxyStopsTheStart() {
        runner.withInitializer(context -> context.getBeanFactory()
                        .registerSingleton("readyMade", new InvalidConfigurationTest.BehindAnInterface()))
                .run(context -> assertThat(context).getFailure().hasMessageContaining("registered ready-made"));
    }

    @Test
    void everyPropertyIsDescribedForTheIde() throws IOException {
        Map<String, Object> metadata = JsonParserFactory.getJsonParser()
                .parseMap(Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json")));
        assertThat((List<?>) metadata.get("properties"))
                .hasSize(31)
                .allMatch(property -> ((Map<?, ?>) property).containsKey("description"));
    }

    @Test
    void theScriptsAndTheExpressionsHaveRuntimeHints() {
        RuntimeHints hints = new RuntimeHints();
        new RateLimitRuntimeHints().registerHints(hints, getClass().getClassLoader());
        assertThat(hints)
                .matches(RuntimeHintsPredicates.resource().forResource("dev/ratelimit/core/internal/redis/decide.lua"))
                .matches(RuntimeHintsPredicates.reflection().onMethodInvocation(ExpressionRoot.class, "header"));
    }
}
