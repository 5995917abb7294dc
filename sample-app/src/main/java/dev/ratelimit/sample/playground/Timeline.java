package dev.ratelimit.sample.playground;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What one algorithm did with a client's requests. Times are in milliseconds. */
record Timeline(
        Algorithm algorithm,
        List<Request> requests,
        long admitted,
        long held,
        long refused,
        long busiest,
        long busiestFrom) {

    private static final Duration PERIOD = Duration.ofSeconds(10);

    /** A request that was refused never ran. */
    record Request(long arrived, @Nullable Long ran) {}

    static Timeline of(Algorithm algorithm, int limit, int burst, Shape shape) {
        Policy.Builder policy =
                Policy.builder("playground").algorithm(algorithm).limit(limit).period(PERIOD);
        List<Request> requests = replay(
                (algorithm.isBucket() ? policy.burst(burst) : policy).build(),
                shape.arrivals(limit).toArray());
        List<Long> ran =
                requests.stream().map(Request::ran).filter(Objects::nonNull).toList();
        long atOnce = requests.stream()
                .filter(request -> Objects.equals(request.ran(), request.arrived()))
                .count();
        long busiestFrom = Collections.max(ran, Comparator.comparing(from -> ranInPeriod(ran, from)));
        return new Timeline(
                algorithm,
                requests,
                atOnce,
                ran.size() - atOnce,
                requests.size() - ran.size(),
                ranInPeriod(ran, busiestFrom),
                busiestFrom);
    }

    private static List<Request> replay(Policy policy, long[] arrivals) {
        ManualTimeSource time = new ManualTimeSource(Instant.EPOCH);
        try (RateLimiters limiters =
                RateLimiters.builder().policy(policy).timeSource(time).build()) {
            RateLimiter limiter = limiters.get(policy.name());
            List<Request> requests = new ArrayList<>();
            for (long arrival : arrivals) {
                time.advance(Duration.ofMillis(arrival - time.epochMicros() / 1000));
                Decision decision = limiter.tryAcquire(Keys.GLOBAL);
                requests.add(new Request(
                        arrival, decision.allowed() ? arrival + decision.delay().toMillis() : null));
            }
            return requests;
        }
    }

    private static long ranInPeriod(List<Long> ran, long from) {
        return ran.stream()
                .filter(time -> time >= from && time < from + PERIOD.toMillis())
                .count();
    }
}
