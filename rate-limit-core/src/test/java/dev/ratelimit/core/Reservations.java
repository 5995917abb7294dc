package dev.ratelimit.core;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;

/**
 * A seeded run of reservations, cancellations and settlements on a token bucket. It knows nothing of the refund rule. It
 * checks only that the real costs, each dated at its call's release, keep to the burst and the rate in every interval.
 */
final class Reservations {

    private static final int BURST = 20;
    private static final long MICROS_PER_TOKEN = 1000;

    private static final class Call {
        Decision decision;
        long releasedAt;
        long cost;
    }

    private Reservations() {}

    static void run(int seed, RateLimiters limiters, ManualTimeSource time, Api api) {
        Random random = new Random(seed);
        Policy policy = Policies.policy("seed-" + seed, Algorithm.TOKEN_BUCKET, 1000, Duration.ofSeconds(1))
                .burst(BURST)
                .maxWait(Duration.ofMillis(seed % 2 == 0 ? 0 : 60))
                .build();
        limiters.update(policy);
        List<Call> calls = new ArrayList<>();
        List<Call> open = new ArrayList<>();
        for (int step = 0; step < 150; step++) {
            int choice = random.nextInt(10);
            if (choice < 2) {
                time.advance(Duration.ofNanos(1000L * random.nextInt(12_000)));
            } else if (choice < 5 && !open.isEmpty()) {
                Call call = open.remove(random.nextInt(open.size()));
                boolean held = call.releasedAt > time.epochMicros();
                call.cost = held || random.nextBoolean() ? 0 : random.nextLong(call.cost + 1);
                call.decision.settle(call.cost);
            } else {
                Call call = new Call();
                call.cost = 1L + random.nextInt(BURST / 2);
                call.decision = api.tryAcquire(limiters.get(policy.name()), "k", call.cost);
                call.releasedAt = time.epochMicros() + call.decision.delay().toNanos() / 1000;
                if (call.decision.allowed()) {
                    calls.add(call);
                    open.add(call);
                }
            }
        }
        assertThat(calls).hasSizeGreaterThan(20);
        assertThat(highestLevel(calls)).as(policy.toString()).isLessThanOrEqualTo(BURST * MICROS_PER_TOKEN);
    }

    /** The deepest that a bucket would be drawn down by the calls' real costs, in microseconds of refill. */
    private static long highestLevel(List<Call> calls) {
        calls.sort(Comparator.comparingLong(call -> call.releasedAt));
        long fullAt = 0;
        long highest = 0;
        for (Call call : calls) {
            fullAt = Math.max(fullAt, call.releasedAt) + call.cost * MICROS_PER_TOKEN;
            highest = Math.max(highest, fullAt - call.releasedAt);
        }
        return highest;
    }
}
