package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Algorithm.SLIDING_WINDOW_LOG;
import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofNanos;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Which limit applies to a key. */
class QuotaTest {

    private final ManualTimeSource time = new ManualTimeSource(Instant.parse("2027-01-01T00:00:00Z"));
    private final Map<String, Quota> contracts = new ConcurrentHashMap<>();

    @AutoClose
    private final RateLimiters limiters =
            RateLimiters.builder().timeSource(time).build();

    private final RateLimiter api = limiter(policy("api", TOKEN_BUCKET, 10, ofMinutes(1))
            .plan("pro", 100)
            .plan("closed", 0)
            .unlimitedPlan("staff")
            .quotaResolver((policy, key) -> contracts.get(key)));

    private RateLimiter limiter(Policy.Builder builder) {
        Policy policy = builder.build();
        limiters.update(policy);
        return limiters.get(policy.name());
    }

    private static String applied(RateLimiter limiter, String key) {
        Policy policy = limiter.peek(key).policy();
        return (policy.unlimited() ? "unlimited" : policy.limit() + "/" + policy.capacity()) + " " + policy.source();
    }

    @Test
    void anOverrideComesBeforeTheResolverThePlanAndThePolicy() {
        contracts.putAll(Map.of("acme", Quota.of(500), "beta", Quota.of(50)));
        api.override("acme", Quota.of(7), ofHours(1));
        assertThat(Stream.of("acme", "beta", "other").map(key -> applied(api.forPlan("pro"), key)))
                .containsExactly("7/7 OVERRIDE", "50/50 RESOLVER", "100/100 PLAN");
        assertThat(applied(api, "other")).isEqualTo("10/10 POLICY");
        assertThat(applied(api.forPlan("staff"), "beta")).isEqualTo("50/50 RESOLVER");
        assertThat(applied(limiter(policy("search", TOKEN_BUCKET, 3, ofMinutes(1))), "acme"))
                .isEqualTo("3/3 POLICY");

        time.advance(ofHours(1).minusNanos(1000));
        assertThat(applied(api, "acme")).isEqualTo("7/7 OVERRIDE");
        time.advance(ofNanos(1000));
        assertThat(applied(api, "acme")).isEqualTo("500/500 RESOLVER");
    }

    @Test
    void anOverrideForAllKeysOnlyLowersOrSwitchesOff() {
        contracts.put("acme", Quota.of(500));
        api.override("vip", Quota.of(900), ofHours(1));
        api.overrideAll(Quota.of(20), ofHours(1));
        assertThat(Stream.of(null, "pro", "staff", "closed").map(plan -> applied(api.forPlan(plan), "k")))
                .containsExactly("10/10 POLICY", "20/20 OVERRIDE", "20/20 OVERRIDE", "0/0 PLAN");
        assertThat(Stream.of("acme", "vip").map(key -> applied(api, key)))
                .containsExactly("20/20 OVERRIDE", "900/900 OVERRIDE");
        assertThat(api.overrides()).isEqualTo(new Overrides(Quota.of(20), Instant.parse("2027-01-01T01:00:00Z"), 1));

        api.overrideAll(Quota.of(50).withBurst(2), ofHours(1));
        assertThat(applied(api, "k")).isEqualTo("10/2 OVERRIDE");
        api.overrideAll(Quota.UNLIMITED, ofHours(1));
        assertThat(admitted(api.forPlan("closed"), "vip", 1000)).isEqualTo(1000);
        api.clearOverrideAll();
        api.clearOverride("vip");
        assertThat(admitted(api, "vip", 20)).isEqualTo(10);
    }

    @ParameterizedTest
    @CsvSource({"100, 25, 10, 3", "100, 25, 1000, 250", "0, 0, 7, 7", "1, 1000000, 1000000000000, 1000000000000"})
    void aBurstKeepsThePolicysRatio(long limit, long burst, long quota, long expected) {
        RateLimiter limiter = limiter(policy(TOKEN_BUCKET, limit, ofMinutes(1)).burst(burst));
        limiter.override("k", Quota.of(quota), ofHours(1));
        assertThat(limiter.peek("k").remaining()).isEqualTo(expected);
    }

    @Test
    void aLimitOfZeroRefusesForGoodAndChargesNoOtherPolicy() {
        RateLimiter closed =
                limiter(policy("closed", FIXED_WINDOW, 0, ofMinutes(1)).plan("pro", 2));
        List<Decision> decisions = limiters.tryAcquireAll(api.claim("k", 1), closed.claim("k", 0));
        assertThat(decisions)
                .noneMatch(Decision::allowed)
                .map(Decision::violated)
                .containsExactly(false, true);
        assertThat(decisions.get(1).retryAfter()).isEmpty();
        assertThat(closed.tryAcquireAsync("k").join().allowed()).isFalse();
        assertThat(api.peek("k").remaining()).isEqualTo(10);
        assertThat(admitted(closed.forPlan("pro"), "k", 5)).isEqualTo(2);

        Decision shadowed = limiter(
                        policy("trial", FIXED_WINDOW, 0, ofMinutes(1)).shadow(true))
                .tryAcquire("k");
        assertThat(List.of(shadowed.allowed(), shadowed.violated())).containsOnly(true);
    }

    @Test
    void workThatWasDoneCountsWhileAKeyIsRefusedOutright() {
        api.overrideAll(Quota.of(0), ofHours(1));
        api.block("k", ofSeconds(1));
        api.charge("k", 4);
        api.clearOverrideAll();
        time.advance(ofSeconds(1));
        assertThat(api.peek("k").remaining()).isEqualTo(6);
    }

    /** Plans are checked against the independent model, so a quota must simply behave like a plan with its numbers. */
    @ParameterizedTest
    @EnumSource(
            names = {"FIXED_WINDOW", "SLIDING_WINDOW_LOG", "SLIDING_WINDOW_COUNTER", "TOKEN_BUCKET", "LEAKY_BUCKET"})
    void aQuotaThatVariesOverTimeDecidesLikePlansWithTheSameLimits(Algorithm algorithm) {
        Policy.Builder withPlans = policy("plans", algorithm, 30, ofSeconds(10));
        IntStream.rangeClosed(0, 60).forEach(limit -> withPlans.plan("p" + limit, limit));
        RateLimiter expected = limiter(withPlans);
        RateLimiter actual = limiter(
                policy("quotas", algorithm, 30, ofSeconds(10)).quotaResolver((policy, key) -> contracts.get(key)));
        Random random = new Random(algorithm.name().hashCode());
        long contract = 30;
        long override = 0;
        long cap = 0;
        long overrideEnds = 0;
        long capEnds = 0;
        for (int step = 0; step < 5000; step++) {
            time.advance(ofMillis(random.nextInt(400)));
            Duration ttl = ofMillis(1 + random.nextInt(20_000));
            long now = time.epochMicros();
            switch (random.nextInt(60)) {
                case 0 -> {
                    contract = random.nextInt(61);
                    contracts.put("k", Quota.of(contract));
                    actual.refreshQuota("k");
                }
                case 1 -> {
                    override = random.nextInt(61);
                    overrideEnds = now + ttl.toMillis() * 1000;
                    actual.override("k", Quota.of(override), ttl);
                }
                case 2 -> {
                    cap = random.nextInt(61);
                    capEnds = now + ttl.toMillis() * 1000;
                    actual.overrideAll(Quota.of(cap), ttl);
                }
                default -> {}
            }
            long limit = now < overrideEnds ? override : now < capEnds ? Math.min(cap, contract) : contract;
            long cost = random.nextInt(4);
            assertThat(summary(actual.tryAcquire("k", cost)))
                    .as("step %d", step)
                    .isEqualTo(summary(expected.forPlan("p" + limit).tryAcquire("k", cost)));
        }
    }

    private static List<Object> summary(Decision decision) {
        return List.of(
                decision.allowed(),
                decision.remaining(),
                decision.retryAfter(),
                decision.resetAfter(),
                decision.delay(),
                decision.policy().limit());
    }

    @Test
    void overridesAreBoundedInNumberRangeAndTime() {
        assertThatThrownBy(() -> api.override("k", Quota.of(-1), ofHours(1))).hasMessageContaining("limit is -1");
        assertThatThrownBy(() -> api.override("k", Quota.of(5).withBurst(0), ofHours(1)))
                .hasMessageContaining("burst is 0");
        assertThatThrownBy(() -> api.overrideAll(Quota.of(1), ofDays(367))).hasMessageContaining("ttl is 367d");
        assertThatThrownBy(() -> api.overrideAll(Quota.of(1), Duration.ZERO)).hasMessageContaining("ttl is 0");

        IntStream.range(0, 10_000).forEach(i -> api.override("k" + i, Quota.of(1), ofHours(i == 0 ? 1 : 2)));
        assertThatThrownBy(() -> api.override("more", Quota.of(1), ofHours(1)))
                .hasMessageContaining("already 10000 overrides");
        api.override("k7", Quota.of(2), ofHours(2));
        api.overrideAll(Quota.of(5), ofHours(2));
        time.advance(ofHours(1));
        api.override("more", Quota.of(1), ofHours(1));
        assertThat(api.overrides().keys()).isEqualTo(10_000);
    }

    @Test
    void anOverrideStaysInRangeWhenItsPolicyChanges() {
        api.override("k", Quota.of(5_000_000).withBurst(3), ofHours(1));
        limiters.update(api.policy().toBuilder().algorithm(SLIDING_WINDOW_LOG).build());
        assertThat(applied(api, "k")).isEqualTo("100000/100000 OVERRIDE");
    }

    @Test
    void aBuilderStartsFromEverythingThatThePolicyHas() {
        Policy.Builder builder = policy(TOKEN_BUCKET, 10, ofMinutes(1))
                .burst(5)
                .maxWait(ofSeconds(2))
                .plan("pro", 20, 6)
                .shadow(true)
                .tolerance(0.1)
                .onFailure(OnFailure.REFUSE)
                .quotaResolver((policy, key) -> null)
                .ban(3, ofMinutes(1), ofHours(1));
        Policy policy = builder.build();
        builder.plan("late", 1, 1).tolerance(0.5);
        assertThat(policy.toBuilder().limit(99).build().toBuilder().limit(10).build())
                .usingRecursiveComparison()
                .isEqualTo(policy);
        assertThat(policy.toBuilder().build().tolerance()).contains(0.1);
        assertThat(api.policy().toBuilder().limit(99).build().capacity()).isEqualTo(99);
    }

    @Test
    void quotasAreValues() {
        Supplier<Quota> quota = () -> Quota.of(1000)
                .withBurst(2000)
                .withZone(ZoneId.of("Asia/Kolkata"))
                .withAnchor(LocalDateTime.of(2027, 1, 31, 0, 0));
        assertThat(quota.get())
                .isEqualTo(quota.get())
                .hasSameHashCodeAs(quota.get())
                .isNotEqualTo(quota.get().withBurst(1));
        assertThat(Stream.of("user:a:b", "ip:2001:db8::/56", "global").map(Keys::nameOf))
                .containsExactly("a:b", "2001:db8::/56", "global");
    }
}
