package dev.ratelimit.spring.autoconfigure;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaResolver;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.support.Anything;
import dev.ratelimit.spring.support.App;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.stereotype.Component;

/** The settings that vary a policy's limit: resolvers, bans and a limit of 0. */
class PolicySettingsTest {

    @AutoClose
    private static final App APP = App.with(Anything.class, Contracts.class)
            .properties(
                    "rate-limit.quota-refresh=1h",
                    "rate-limit.plan=header('Plan')",
                    "spring.main.lazy-initialization=true")
            .policy("api", "paths=/api", "key=header('Customer')", "limit=2", "period=1d", "quota-resolver=contracts")
            .policy("closed", "paths=/closed", "limit=0", "period=1m", "plans.pro.limit=5")
            .policy("open", "paths=/open", "limit=5", "period=1m", "plans.banned.limit=0")
            .policy("guarded", "paths=/guarded", "limit=1", "period=1m")
            .variables(Map.of(
                    "RATE_LIMIT_POLICIES_GUARDED_BAN_AFTER", "2",
                    "RATELIMIT_POLICIES_GUARDED_BAN_WITHIN", "1m",
                    "RATE_LIMIT_POLICIES_GUARDED_BAN_DURATION", "15m"))
            .start();

    /** It depends on the limiters, which in turn need it. */
    @Component("contracts")
    static class Contracts implements QuotaResolver {

        final Map<String, Quota> quotas = new ConcurrentHashMap<>();
        private final RateLimiter limiter;

        Contracts(RateLimiters limiters) {
            limiter = limiters.get("api");
        }

        @Override
        public Quota resolve(String policy, String key) {
            return quotas.get(Keys.nameOf(key));
        }
    }

    private static String limitOf(String customer) {
        return APP.get("/api", "Customer", customer).header("X-RateLimit-Limit");
    }

    @Test
    void theNamedResolverIsAskedAgainAfterTheStatedTime() {
        Contracts contracts = APP.bean(Contracts.class);
        contracts.quotas.put("acme", Quota.of(50));
        assertThat(List.of(limitOf("acme"), limitOf("other"))).containsExactly("50", "2");

        contracts.quotas.put("acme", Quota.of(60));
        APP.time().advance(ofMinutes(59));
        assertThat(List.of(limitOf("acme"), limitOf("acme"), limitOf("acme"))).containsOnly("50");
        APP.time().advance(ofMinutes(1));
        await().until(() -> contracts.limiter.peek("value:acme").policy().limit() == 60);
    }

    @ParameterizedTest
    @CsvSource({"closed, none", "open, banned"})
    void aLimitOfZeroRefusesWithoutATime(String policy, String plan) {
        App.Response response = APP.get("/" + policy, "Plan", plan);
        assertThat(response.status()).isEqualTo(429);
        assertThat(response.body()).contains("allows no requests", policy);
        assertThat(response.header("X-RateLimit-Limit")).isEqualTo("0");
        assertThat(response.header("RateLimit")).isEqualTo('"' + policy + "\";r=0;a=0");
        assertThat(response.headers().map()).doesNotContainKeys("retry-after", "x-ratelimit-reset");
        assertThat(APP.get("/" + policy, "Plan", "pro").status()).isEqualTo(200);
    }

    @Test
    void aClientThatKeepsBeingRefusedIsBanned() {
        assertThat(APP.statuses(3, "/guarded")).containsExactly(200, 429, 429);
        APP.time().advance(ofMinutes(5));
        assertThat(APP.get("/guarded").header("Retry-After")).isEqualTo("600");
        APP.time().advance(ofMinutes(10));
        assertThat(APP.get("/guarded").status()).isEqualTo(200);
    }
}
