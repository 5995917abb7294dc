package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.CalendarModel.Terms;
import dev.ratelimit.core.CalendarModel.Window;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;

/** A seeded run of requests, settlements, changing limits and leaps to a boundary, each checked against the model. */
final class CalendarScenario implements QuotaResolver {

    /** Kolkata is half an hour off, Santiago and Havana skip a midnight, and Lord Howe shifts by half an hour. */
    private static final List<String> ZONES = List.of(
            "UTC",
            "Europe/Paris",
            "Asia/Kolkata",
            "America/Santiago",
            "America/Havana",
            "Australia/Lord_Howe",
            "Pacific/Kiritimati");

    private static final List<String> ANCHORS = List.of(
            "2024-02-29T00:00",
            "2025-01-29T00:00",
            "2023-11-30T23:59:59",
            "2026-01-31T00:00",
            "2031-08-31T02:30",
            "1969-07-15T09:00");

    private final Random random;
    private final ManualTimeSource time;
    private final RateLimiter limiter;
    private final CalendarModel model;
    private final String key;
    private final Quota stated;
    private final List<Runnable> settlements = new ArrayList<>();
    private volatile Quota answer;
    private volatile boolean failing;
    private Quota override;
    private Instant overrideEnds = Instant.MIN;
    private boolean pro;

    CalendarScenario(Period period, int seed, RateLimiters limiters, ManualTimeSource time) {
        this.time = time;
        random = new Random(31L * seed + period.toString().hashCode());
        key = "customer-" + seed;
        model = new CalendarModel(period);
        stated = randomQuota();
        Policy.Builder builder = Policy.builder("p")
                .algorithm(FIXED_WINDOW)
                .limit(10)
                .plan("pro", 20)
                .period(period)
                .quotaResolver(this);
        stated.zone().ifPresent(builder::zone);
        stated.anchor().ifPresent(builder::anchor);
        limiters.update(builder.build());
        limiter = limiters.get("p");
        failing = true;
    }

    @Override
    public Quota resolve(String policy, String key) {
        if (failing) {
            throw new IllegalStateException("no database");
        }
        return answer;
    }

    void run(int steps) {
        for (int step = 0; step < steps; step++) {
            switch (random.nextInt(16)) {
                case 0, 1, 2 -> leap();
                case 3 -> changeAnswer();
                case 4 -> changeOneThing();
                case 5, 6 -> settleOne();
                case 7 -> check(planned().peek(key), 0);
                default -> acquire();
            }
        }
    }

    private void leap() {
        Instant end = model.windowAt(termsWithoutAsking(), now()).end;
        ZoneOffsetTransition change = terms().zone().getRules().nextTransition(now());
        Instant target = switch (random.nextInt(5)) {
            case 0 -> end;
            case 1 -> end.minusNanos(1000);
            case 2 -> change == null ? end : change.getInstant().plusSeconds(random.nextInt(-90_000, 7200));
            default ->
                now().plusSeconds(random.nextLong(Duration.between(now(), end).toSeconds() + 1));
        };
        if (target.isAfter(now())) {
            time.advance(Duration.between(now(), target));
        }
    }

    private void changeAnswer() {
        answer = randomQuota();
        failing = false;
        limiter.refreshQuota(key);
        check(planned().peek(key), 0);
    }

    private void changeOneThing() {
        switch (random.nextInt(5)) {
            case 0 -> pro = !pro;
            case 1 -> {
                failing = true;
                limiter.refreshQuota(key);
            }
            case 2 -> {
                limiter.reset(key);
                model.reset();
                settlements.clear();
            }
            default -> {
                Duration ttl = ofHours(random.nextInt(1, 1000));
                override = randomQuota();
                overrideEnds = now().plus(ttl);
                limiter.override(key, override, ttl);
            }
        }
    }

    private void acquire() {
        Terms terms = terms();
        long cost = random.nextInt(1, 6);
        boolean fits = model.windowAt(terms, now()).used + cost <= limit();
        Decision decision = planned().tryAcquire(key, cost);
        assertThat(decision.allowed()).as(this::toString).isEqualTo(fits);
        if (fits) {
            Window window = model.charge(terms, now(), cost);
            long actual = random.nextInt(8);
            settlements.add(() -> {
                decision.settle(actual);
                if (actual > cost) {
                    model.charge(terms, now(), actual - cost);
                } else if (actual < cost) {
                    model.refund(terms, now(), window, cost - actual);
                }
                check(planned().peek(key), 0);
            });
        }
        check(decision, cost);
    }

    private void settleOne() {
        if (!settlements.isEmpty()) {
            settlements
                    .remove(Math.max(0, settlements.size() - 1 - random.nextInt(4)))
                    .run();
        }
    }

    private void check(Decision decision, long cost) {
        Window window = model.windowAt(terms(), now());
        Duration left = Duration.between(now(), window.end);
        if (quotas().findAny().isEmpty()) {
            left = Collections.min(List.of(left, Duration.ofSeconds(5)));
        }
        assertThat(List.of(decision.remaining(), decision.resetAt(), decision.retryAfter()))
                .as(this::toString)
                .containsExactly(
                        Math.max(0, limit() - window.used),
                        window.used == 0 ? now() : window.end,
                        Optional.of(window.used + Math.max(cost, 1) <= limit() ? Duration.ZERO : left));
    }

    private Quota randomQuota() {
        Quota quota = Quota.of(random.nextInt(5, 30));
        quota = random.nextInt(3) == 0 ? quota : quota.withZone(ZoneId.of(ZONES.get(random.nextInt(ZONES.size()))));
        return random.nextInt(3) == 0
                ? quota
                : quota.withAnchor(LocalDateTime.parse(ANCHORS.get(random.nextInt(ANCHORS.size()))));
    }

    /** Those that exist, in the order in which they apply. */
    private Stream<Quota> quotas() {
        return Stream.of(now().isBefore(overrideEnds) ? override : null, answer).filter(Objects::nonNull);
    }

    private long limit() {
        return quotas().map(Quota::limit).findFirst().orElse(pro ? 20L : 10L);
    }

    private Terms terms() {
        List<Quota> all = Stream.concat(quotas(), Stream.of(stated)).toList();
        return new Terms(
                all.stream().flatMap(quota -> quota.zone().stream()).findFirst().orElse(ZoneOffset.UTC),
                all.stream()
                        .flatMap(quota -> quota.anchor().stream())
                        .findFirst()
                        .orElse(null),
                answer != null);
    }

    private Terms termsWithoutAsking() {
        return new Terms(terms().zone(), terms().anchor(), false);
    }

    private RateLimiter planned() {
        return limiter.forPlan(pro ? "pro" : null);
    }

    private Instant now() {
        return Instant.EPOCH.plus(time.epochMicros(), ChronoUnit.MICROS);
    }

    @Override
    public String toString() {
        return key + " at " + now() + " under " + terms();
    }
}
