package dev.ratelimit.benchmarks;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;

/** How many clients the default memory of a 256 MB heap holds before the first one is forgotten. */
final class MemoryCapacity {

    static final long MAX_SIZE = (256L << 20) / 10;

    private MemoryCapacity() {}

    static void print() {
        System.out.println("\nClients in a tenth of 256 MB");
        for (Algorithm algorithm : EnumSet.complementOf(EnumSet.of(Algorithm.CONCURRENCY))) {
            int clients = clientsThatFit(algorithm);
            System.out.printf("  %-24s %,d, at %d bytes each%n", algorithm, clients, MAX_SIZE / clients);
        }
    }

    private static int clientsThatFit(Algorithm algorithm) {
        ManualTimeSource time = new ManualTimeSource(Instant.EPOCH);
        Policy policy = Policy.builder("p")
                .algorithm(algorithm)
                .limit(100)
                .period(Duration.ofDays(30))
                .build();
        try (RateLimiters limiters = RateLimiters.builder()
                .timeSource(time)
                .maxSize(MAX_SIZE)
                .policy(policy)
                .build()) {
            RateLimiter limiter = limiters.get("p");
            int clients = 0;
            while (limiters.status().evictions() == 0) {
                limiter.tryAcquire(Contender.key(clients++), 50);
                time.advance(Duration.ofMillis(100));
            }
            return clients;
        }
    }
}
