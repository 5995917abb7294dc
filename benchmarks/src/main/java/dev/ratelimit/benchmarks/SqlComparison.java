package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.SqlContenders.PEERS;
import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import dev.ratelimit.benchmarks.Load.Mode;
import dev.ratelimit.core.internal.jdbc.DatabaseServer;
import dev.ratelimit.core.internal.jdbc.MariaDbServer;
import dev.ratelimit.core.internal.jdbc.PostgresServer;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.springframework.jdbc.core.JdbcTemplate;

/** Decisions against one database, which commits synchronously. */
record SqlComparison(Contest contest, String database, String url, List<String> peers) {
    private static final Schedule SCHEDULE = new Schedule(1, 8, 1.2, 0.6, 6);
    private static final int KEYS = 10_000;
    private static final int THREADS = 64;

    static void postgres() throws IOException {
        try (DatabaseServer server = new PostgresServer();
                Contest contest = new Contest(SCHEDULE)) {
            SqlComparison postgres = new SqlComparison(contest, "PostgreSQL", server.url(), PEERS);
            postgres.compare(1, THREADS, KEYS);
            postgres.compare(1, THREADS, 1);
            if (!Schedule.QUICK) {
                postgres.compare(1, 1, 1);
                postgres.compare(3, THREADS, KEYS);
                postgres.compare(1, THREADS, 100 * KEYS);
            }
        }
    }

    static void mariaDb() throws IOException {
        try (DatabaseServer server = new MariaDbServer();
                Contest contest = new Contest(SCHEDULE)) {
            SqlComparison mariaDb = new SqlComparison(contest, "MariaDB", server.url(), List.of());
            mariaDb.compare(1, THREADS, KEYS);
            mariaDb.compare(1, THREADS, 1);
            mariaDb.compare(1, 1, 1);
        }
    }

    /** The same fixed window, with and without usage records. */
    static void usage() throws IOException {
        try (DatabaseServer server = new PostgresServer();
                Contest contest = new Contest(SCHEDULE)) {
            String url = server.url();
            for (int keys : List.of(KEYS, 1)) {
                contest.measure(
                                "PostgreSQL, usage records, threads: %d, keys: %,d".formatted(THREADS, keys),
                                List.of("keep-usage", "fixed-window"),
                                name -> new Load(
                                        new SqlContenders(url, keys).fixedWindow(name.equals("keep-usage")),
                                        keys,
                                        keys,
                                        Mode.BLOCKING,
                                        THREADS))
                        .ratioToFastest("keep-usage", List.of("fixed-window"));
            }
        }
    }

    private void compare(int instances, int threads, int keys) throws IOException {
        String url = this.url; // a task cannot take this record along
        Results results = contest.measure(
                "%s, instances: %d, threads: %d, keys: %,d".formatted(database, instances, threads, keys),
                peers.isEmpty() ? List.of(OURS) : Contest.oursAnd(peers, Floor.NAME),
                name -> {
                    SqlContenders contenders = new SqlContenders(url, keys);
                    Contender contender = contenders.create(name, instances);
                    if (keys > KEYS) { // a call for each would take Bucket4j minutes
                        contenders.fill(name, contender);
                    }
                    return new Load(contender, keys, Math.min(keys, KEYS), Mode.BLOCKING, threads);
                });
        if (!peers.isEmpty()) {
            results.ratioToFastest(OURS, peers).ratio(Metric.RATE, OURS, Floor.NAME);
        }
    }

    /** By PostgreSQL's own count, in which a statement outside a transaction is one too. */
    static void idle() throws Exception {
        int seconds = 15;
        String count = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()";
        try (DatabaseServer server = new PostgresServer();
                HikariDataSource observer = SqlContenders.pool(server.url(), 1);
                AutoCloseable instance =
                        new SqlContenders(server.url(), 1).create(OURS, 1).resources()) {
            JdbcTemplate sql = new JdbcTemplate(observer);
            sql.execute(count);
            TimeUnit.SECONDS.sleep(11); // a session reports its counts up to ten seconds late
            long before = requireNonNull(sql.queryForObject(count, Long.class));
            TimeUnit.SECONDS.sleep(seconds);
            long after = requireNonNull(sql.queryForObject(count, Long.class));
            System.out.printf(
                    "%nAn idle instance causes %.1f transactions a second.%n", (double) (after - before) / seconds);
        }
    }
}
