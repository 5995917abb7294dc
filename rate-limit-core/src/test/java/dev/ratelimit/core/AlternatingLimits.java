package dev.ratelimit.core;

import static dev.ratelimit.core.Algorithm.TOKEN_BUCKET;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Random;

/** A seeded run in which a greedy client switches between the plans of one policy while time passes. */
final class AlternatingLimits {

    private static final Duration PERIOD = ofSeconds(10);

    private AlternatingLimits() {}

    /**
     * No number of limits admits more than their capacities and rates add up to. With two limits, what each has admitted
     * would even have fitted a counter of its own.
     */
    static void run(Algorithm algorithm, int seed, RateLimiters limiters, ManualTimeSource time, Api api) {
        Random random = new Random(seed);
        Policy policy = randomPolicy(algorithm, "alternating-" + seed, 2 + seed % 3, random);
        limiters.update(policy);
        List<RateLimiter> plans = policy.plans().keySet().stream()
                .map(limiters.get(policy.name())::forPlan)
                .toList();
        List<Model> separate =
                plans.stream().map(plan -> new Model(plan.policy())).toList();
        long start = time.epochMicros();
        long admitted = 0;

        for (int step = 0; step < 100; step++) {
            time.advance(ofMillis(random.nextInt(1 << random.nextInt(12))));
            long now = time.epochMicros();
            int plan = random.nextInt(plans.size());
            long cost = random.nextBoolean()
                    ? 1 + random.nextLong(plans.get(plan).policy().capacity())
                    : Math.max(1, plans.get(plan).peek("k").remaining());
            if (api.tryAcquire(plans.get(plan), "k", cost).allowed()) {
                admitted += cost;
                if (plans.size() == 2) {
                    assertThat(separate.get(plan).admits(now, cost))
                            .as("%s, step %d", policy, step)
                            .isTrue();
                    separate.get(plan).charge(now, cost);
                }
            }
            assertThat(admitted)
                    .as("%s, step %d", policy, step)
                    .isLessThanOrEqualTo(plans.stream()
                            .mapToLong(each -> mostAdmitted(each.policy(), start, now))
                            .sum());
        }
    }

    private static Policy randomPolicy(Algorithm algorithm, String name, int plans, Random random) {
        Policy.Builder builder = policy(name, algorithm, 1, PERIOD);
        if (algorithm == TOKEN_BUCKET && random.nextBoolean()) {
            builder.maxWait(ofSeconds(random.nextInt(30)));
        }
        for (int plan = 0; plan < plans; plan++) {
            int limit = 1 + random.nextInt(10 << random.nextInt(8));
            if (algorithm.isBucket() && random.nextBoolean()) {
                builder.plan("plan-" + plan, limit, 1 + random.nextInt(1000));
            } else {
                builder.plan("plan-" + plan, limit);
            }
        }
        return builder.build();
    }

    private static long mostAdmitted(Policy plan, long start, long now) {
        long period = PERIOD.toNanos() / 1000;
        return plan.algorithm().isBucket()
                ? plan.capacity() + plan.limit() * (now - start + plan.maxWait().toNanos() / 1000) / period
                : plan.limit() * (now / period - start / period + 1);
    }
}
