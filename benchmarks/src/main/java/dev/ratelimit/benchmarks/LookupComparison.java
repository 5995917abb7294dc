package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.benchmarks.Load.Mode;
import dev.ratelimit.benchmarks.SpringComparison.SizedLoad;
import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.jdbc.DatabaseServer;
import dev.ratelimit.core.internal.jdbc.PostgresServer;
import dev.ratelimit.spring.internal.actuate.RateLimitEndpoint;
import dev.ratelimit.spring.internal.refusal.TopRefusals;
import dev.ratelimit.spring.internal.shedding.Shedders;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/** What an operator's questions cost, at a usual size and at ten times that. */
final class LookupComparison {

    private static final int CLIENTS = 10_000;
    private static final int POLICIES = 5;
    private static final String USUAL = "the usual size";
    private static final String TENFOLD = "ten times that";

    private LookupComparison() {}

    static void status() throws IOException {
        grow("The actuator's status of a key, %,d clients", CLIENTS, (name, keys) -> status(POLICIES, keys));
        grow("The actuator's status of a key, %d policies", POLICIES, (name, policies) -> status(policies, 1000));
    }

    static void usage() throws IOException {
        try (DatabaseServer server = new PostgresServer()) {
            String url = server.url();
            grow("PostgreSQL, one client's usage among %,d", CLIENTS, (name, keys) -> usage(url, keys, false));
            grow("PostgreSQL, the usage of all %,d clients", CLIENTS, (name, keys) -> usage(url, keys, true));
        }
    }

    private static void grow(String title, int size, SizedLoad load) throws IOException {
        try (Contest contest = new Contest(new Schedule(1, 2, 2, 0.5, 4))) {
            contest.measure(
                            title.formatted(size),
                            List.of(USUAL, TENFOLD),
                            name -> load.create(name, name.equals(TENFOLD) ? 10 * size : size))
                    .ratio(Metric.TIME, TENFOLD, USUAL);
        }
    }

    private static Load status(int policies, int keys) throws Exception {
        AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
        SpringContenders.start(context, 1, policies, keys);
        RateLimiters limiters = context.getBean(RateLimiters.class);
        for (String key : Contender.keys(keys)) {
            limiters.policies().forEach(policy -> limiters.get(policy.name()).tryAcquire(key));
        }
        RateLimitEndpoint endpoint = new RateLimitEndpoint(
                limiters,
                context.getBean(Shedders.class),
                new TopRefusals(limiters, TimeSource.system(), policy -> true),
                56);
        return Load.inProcess(
                new Contender(
                        key -> requireNonNull(endpoint.overview(key, null).getBody())
                                                .get("policies")
                                        instanceof Map<?, ?> shown
                                && shown.size() == policies,
                        context),
                keys);
    }

    private static Load usage(String url, int keys, boolean ofAll) throws Exception {
        ConfigurableApplicationContext context = new SqlContenders(url, keys)
                .start(LocalContenders.policy(Contest.OURS, 100)
                        .algorithm(Algorithm.FIXED_WINDOW)
                        .keepUsage(Contender.YEAR));
        RateLimiters limiters = context.getBean(RateLimiters.class);
        new Load(Contender.of(limiters, () -> {}), keys, Mode.BLOCKING, 64).close();
        RateLimiter limiter = limiters.get(Contender.POLICY);
        Contender reader = new Contender(
                key -> ofAll ? count(limiter) == keys : limiter.usage(key).size() == 1, context);
        return new Load(reader, keys, 1, Mode.BLOCKING, 1);
    }

    private static long count(RateLimiter limiter) {
        try (Stream<?> records = limiter.usage(Instant.EPOCH, Instant.MAX)) {
            return records.count();
        }
    }
}
