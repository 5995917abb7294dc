package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.core.internal.ban.BanCounter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Blocks and bans in one process. */
class BanTest {

    private final ManualTimeSource time = new ManualTimeSource(Instant.parse("2027-01-01T00:00:00Z"));
    private final List<Decision> bans = new CopyOnWriteArrayList<>();

    @AutoClose
    private final RateLimiters limiters =
            RateLimiters.builder().timeSource(time).build();

    private final RateLimiter api = limiter(oneADay().unlimitedPlan("staff"));

    private static Policy.Builder oneADay() {
        return policy("api", TOKEN_BUCKET, 1, ofDays(1)).ban(3, ofMinutes(1), ofSeconds(30));
    }

    private RateLimiter limiter(Policy.Builder policy) {
        limiters.update(policy.build());
        return limiters.get("api");
    }

    @BeforeEach
    void listen() {
        limiters.onBan(bans::add);
    }

    @Test
    void aBlockLastsUntilItsLatestEndOrAReset() {
        api.block("k", ofMinutes(10));
        api.block("k", ofMinutes(1));
        time.advance(ofMinutes(4));
        assertThat(api.forPlan("staff").tryAcquire("k").retryAfter()).contains(ofMinutes(6));
        assertThat(api.tryAcquireAsync("k").join().allowed()).isFalse();
        assertThat(api.tryAcquire("other").allowed()).isTrue();
        time.advance(ofMinutes(6));
        assertThat(api.tryAcquire("k").allowed()).isTrue();

        api.block("k", ofHours(1));
        api.block("other", ofHours(1));
        api.reset("k");
        assertThat(Stream.of("k", "other").map(api::blockedFor)).containsExactly(Duration.ZERO, ofHours(1));
        limiters.resetAll();
        assertThat(api.tryAcquire("other").allowed()).isTrue();
    }

    @Test
    void aBannedClientIsToldToWaitForItsQuotaIfThatTakesLonger() {
        admitted(api, "k", 4);

        assertThat(api.blockedFor("k")).isEqualTo(ofSeconds(30));
        assertThat(api.tryAcquire("k").retryAfter()).contains(ofDays(1));
        assertThat(api.tryAcquireAsync("k").join().retryAfter()).contains(ofDays(1));
        assertThat(api.tryAcquire("k", 2).retryAfter()).contains(ofSeconds(30));

        api.override("k", Quota.of(5), ofHours(1));
        assertThat(api.tryAcquire("k").retryAfter()).contains(ofSeconds(30));
    }

    @Test
    void aBanStartsAtTheLastRefusalAndIsNotProlonged() {
        admitted(api, "k", 3);
        time.advance(ofSeconds(59));
        assertThat(bans).isEmpty();
        limiters.tryAcquireAll(api.claim("k", 1), api.claim("other", 1));
        assertThat(bans)
                .map(ban -> ban.key() + " " + ban.retryAfter().orElseThrow())
                .containsExactly("k PT30S");
        time.advance(ofSeconds(29));
        admitted(api, "k", 100);
        assertThat(api.blockedFor("k")).isEqualTo(ofSeconds(1));
        time.advance(ofSeconds(1));
        admitted(api, "k", 2);
        assertThat(bans).as("the count starts again").hasSize(1);
    }

    @Test
    void refusalsExpireAndAResetForgetsThem() {
        admitted(api, "k", 3);
        time.advance(ofMinutes(1));
        admitted(api, "k", 2);
        api.reset("k");
        admitted(api, "k", 3);
        assertThat(bans).isEmpty();
    }

    @Test
    void aClientThatHonoursRetryAfterIsNeverBanned() {
        limiter(policy("api", TOKEN_BUCKET, 100, ofMinutes(1)).ban(200, ofMinutes(1), ofMinutes(15)));
        int refusals = 0;
        for (int i = 0; i < 5000; i++) {
            Decision decision = api.tryAcquire("k");
            if (!decision.allowed()) {
                refusals++;
                time.advance(decision.retryAfter().orElseThrow());
            }
        }
        assertThat(refusals).isGreaterThan(2000);
        assertThat(bans).isEmpty();
    }

    @Test
    void aRefusalThatIsNotTheClientsDoingDoesNotCount() {
        limiter(oneADay().limit(5).plan("closed", 0).maxWait(ofDays(10)));
        admitted(api.forPlan("closed"), "k", 10);
        IntStream.range(0, 20)
                .forEach(i -> limiters.tryAcquireAll(api.claim("k", 1).withoutWaiting()));

        limiter(oneADay().limit(50));
        api.overrideAll(Quota.of(1), ofHours(1));
        admitted(api, "incident", 20);
        api.clearOverrideAll();

        limiter(oneADay().quotaResolver((policy, key) -> {
            throw new IllegalStateException();
        }));
        admitted(api, "customer", 20);
        assertThat(bans).isEmpty();
    }

    @Test
    void unlimitedSuspendsBansButNotBlocks() {
        admitted(api, "banned", 4);
        api.block("blocked", ofHours(1));
        api.overrideAll(Quota.UNLIMITED, ofSeconds(10));
        assertThat(Stream.of("banned", "blocked").map(key -> api.tryAcquire(key).allowed()))
                .containsExactly(true, false);
        time.advance(ofSeconds(10));
        assertThat(api.blockedFor("banned")).isEqualTo(ofSeconds(20));
    }

    @Test
    void aPolicyWithoutItsBanLetsTheBannedInButNotTheBlocked() {
        admitted(api, "banned", 4);
        api.block("blocked", ofHours(1));
        limiter(policy("api", TOKEN_BUCKET, 10, ofDays(1)));
        assertThat(api.blockedFor("banned")).isZero();
        assertThat(Stream.of("banned", "blocked").map(key -> api.tryAcquire(key).allowed()))
                .containsExactly(true, false);
    }

    @Test
    void aShadowReportsTheBanAndAdmits() {
        limiter(oneADay().shadow(true));
        assertThat(admitted(api, "k", 10)).isEqualTo(10);
        assertThat(bans).hasSize(1);
        limiter(oneADay().limit(100));
        assertThat(api.tryAcquire("k").allowed()).as("once it is enforced").isTrue();
    }

    @Test
    void parallelRefusalsStartOneBan() {
        limiter(oneADay().ban(1000, ofMinutes(1), ofHours(1)));
        IntStream.range(0, 1000).parallel().forEach(i -> api.tryAcquire("k"));
        assertThat(bans).isEmpty();
        IntStream.range(0, 1000).parallel().forEach(i -> api.tryAcquire("k"));
        assertThat(bans).hasSize(1);
    }

    @Test
    void blocksAreBounded() {
        IntStream.range(0, 50_000).forEach(i -> api.block("k" + i, ofHours(1)));
        assertThatThrownBy(() -> api.block("more", ofHours(1))).hasMessageContaining("already 50000 blocks");
        assertThatThrownBy(() -> api.block("k1", ofDays(400))).hasMessageContaining("400d");
        time.advance(ofHours(1));
        api.block("more", ofHours(1));
        assertThat(api.blockedFor("more")).isEqualTo(ofHours(1));
    }

    @Test
    void onePolicyCannotUseUpAnothersRoomAndAFullTableIsLogged() {
        limiters.update(policy("pages", TOKEN_BUCKET, 1, ofDays(1))
                .ban(1, ofMinutes(1), ofHours(1))
                .build());
        RateLimiter pages = limiters.get("pages");
        List<String> warnings = new ArrayList<>();
        Logger log = Logger.getLogger(BanCounter.class.getName());
        log.setFilter(record -> !warnings.add(record.getMessage()));
        try {
            for (int i = 0; i < 50_002; i++) {
                admitted(pages, "k" + i, 2);
            }
        } finally {
            log.setFilter(null);
        }
        IntStream.range(0, 50_000).forEach(i -> pages.block("k" + i, ofHours(1)));

        admitted(api, "guesser", 4);
        api.block("blocked", ofSeconds(30));

        assertThat(Stream.of("guesser", "blocked").map(api::blockedFor)).containsOnly(ofSeconds(30));
        assertThat(bans).hasSize(50_001);
        assertThat(warnings).singleElement().asString().contains("'pages'", "50000 bans");
    }
}
