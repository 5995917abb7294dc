package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.internal.jdbc.DatabaseServer;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.jdbc.PrimaryKeyMapper;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.Optimization;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.postgresql.Bucket4jPostgreSQL;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.util.Assert;

/** The limiters that count in a database. One of these serves one contender in one row, with tables of its own. */
final class SqlContenders {

    static final List<String> PEERS = List.of("bucket4j-select", "bucket4j-advisory", "bucket4j-batching");

    /** For all of Bucket4j's instances together. */
    private static final int CONNECTIONS = 33;

    /** {@link Contender#key} of the number n, in SQL. */
    private static final String KEY = "'ip:10.' || (n >> 16) || '.' || (n >> 8 & 255) || '.' || (n & 255)";

    private final String url;
    private final int keys;
    private final String prefix = "b" + System.nanoTime() + "_";

    SqlContenders(String url, int keys) {
        this.url = url;
        this.keys = keys;
    }

    static HikariDataSource pool(String url, int size) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setUsername(DatabaseServer.USER);
        pool.setPassword(DatabaseServer.PASSWORD);
        pool.setMaximumPoolSize(size);
        return pool;
    }

    /** The instances share a JVM and nothing in it. Each thread stays with one of them. */
    Contender create(String name, int instances) {
        List<Contender> all = Stream.generate(() -> switch (name) {
                    case OURS -> ours();
                    case Floor.NAME -> SqlFloor.create(pool(url, 1), tableOf(name));
                    default -> bucket4j(name, CONNECTIONS / instances);
                })
                .limit(instances)
                .toList();
        return new Contender(
                key -> all.get((int) (Thread.currentThread().getId() % instances))
                        .limiter()
                        .test(key),
                () -> {
                    for (Contender each : all) {
                        each.resources().close();
                    }
                });
    }

    Contender fixedWindow(boolean keepsUsage) {
        Policy.Builder policy =
                LocalContenders.policy(OURS, Contender.limitFor(keys)).algorithm(Algorithm.FIXED_WINDOW);
        return ours(keepsUsage ? policy.keepUsage(Contender.YEAR) : policy);
    }

    private Contender ours() {
        return ours(LocalContenders.policy(OURS, Contender.limitFor(keys)));
    }

    private Contender ours(Policy.Builder policy) {
        ConfigurableApplicationContext context = start(policy);
        return Contender.of(context.getBean(RateLimiters.class), context);
    }

    ConfigurableApplicationContext start(Policy.Builder policy) {
        ConfigurableApplicationContext context = new SpringApplicationBuilder(SqlApplication.class)
                .web(WebApplicationType.NONE)
                .properties(SqlApplication.properties(url, prefix).toArray(String[]::new))
                .run();
        context.getBean(RateLimiters.class).update(policy.build());
        return context;
    }

    private Contender bucket4j(String name, int connections) {
        HikariDataSource pool = pool(url, connections);
        String table = tableOf(name);
        new JdbcTemplate(pool)
                .execute("CREATE TABLE IF NOT EXISTS " + table + " (id VARCHAR PRIMARY KEY, state BYTEA)");
        ProxyManager<String> buckets = name.endsWith("advisory")
                ? Bucket4jPostgreSQL.advisoryLockBasedBuilder(pool)
                        .primaryKeyMapper(PrimaryKeyMapper.STRING)
                        .table(table)
                        .build()
                : Bucket4jPostgreSQL.selectForUpdateBasedBuilder(pool)
                        .primaryKeyMapper(PrimaryKeyMapper.STRING)
                        .table(table)
                        .build();
        long limit = Contender.limitFor(keys);
        BucketConfiguration configuration = BucketConfiguration.builder()
                .addLimit(bandwidth -> bandwidth.capacity(limit).refillGreedy(limit, Contender.YEAR))
                .build();
        Optimization optimization = name.endsWith("batching") ? Optimizations.batching() : Optimization.NONE_OPTIMIZED;
        return Contender.keyed(
                key -> buckets.builder().withOptimization(optimization).build(key, () -> configuration),
                bucket -> bucket.tryConsume(1),
                pool);
    }

    /** Charges the first key, and copies its row for all the others. */
    void fill(String name, Contender contender) {
        Assert.state(contender.limiter().test(Contender.key(0)), "The first key is refused");
        String table = tableOf(name);
        String others = " generate_series(1, " + (keys - 1) + ") n";
        String counter = "'%s:%s:TOKEN_BUCKET:%d:' || encode(%s, 'hex')"
                .formatted(
                        SqlApplication.NAMESPACE,
                        Contender.POLICY,
                        TimeUnit.MICROSECONDS.convert(Contender.YEAR),
                        digestOf(KEY));
        String copies = name.equals(OURS)
                ? "SELECT %s, namespace, expires_at, state FROM (SELECT * FROM %s ORDER BY expires_at DESC LIMIT 1) first,"
                        .formatted(digestOf(counter), table)
                : "SELECT %s, %s FROM %s,".formatted(KEY, name.equals(Floor.NAME) ? "used" : "state", table);
        try (HikariDataSource pool = pool(url, 1)) {
            JdbcTemplate sql = new JdbcTemplate(pool);
            sql.execute("INSERT INTO " + table + " " + copies + others);
            sql.execute("VACUUM ANALYZE " + table);
            String count = "SELECT COUNT(*) FROM " + table;
            long rows = requireNonNull(sql.queryForObject(count, Long.class));
            Assert.state(contender.limiter().test(Contender.key(keys - 1)), "The last key is refused");
            Assert.state(requireNonNull(sql.queryForObject(count, Long.class)) <= rows, "The copied rows are not used");
        }
    }

    private String tableOf(String contender) {
        return prefix + (contender.equals(OURS) ? "counters" : "buckets");
    }

    private static String digestOf(String text) {
        return "substr(sha256(convert_to(" + text + ", 'UTF8')), 1, 16)";
    }
}
