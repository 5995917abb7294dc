package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import dev.ratelimit.benchmarks.BatchingFloor.Addition;
import dev.ratelimit.core.internal.support.Futures;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowCallbackHandler;

/** The {@link BatchingFloor} on PostgreSQL: one statement that commits by itself. A lone caller runs it on its own thread. */
record SqlFloor(JdbcTemplate sql, String statement) {
    static Contender create(HikariDataSource pool, String table) {
        JdbcTemplate sql = new JdbcTemplate(pool);
        sql.execute("CREATE TABLE IF NOT EXISTS " + table
                + " (id TEXT COLLATE \"C\" PRIMARY KEY, used BIGINT) WITH (fillfactor = 70)");
        SqlFloor store = new SqlFloor(
                sql,
                "INSERT INTO " + table + " AS old SELECT * FROM unnest(?::text[], ?::int[])"
                        + " ON CONFLICT (id) DO UPDATE SET used = old.used + excluded.used RETURNING id, used");
        ExecutorService thread = Executors.newSingleThreadExecutor();
        BatchingFloor floor = new BatchingFloor(batch -> Futures.of(() -> store.add(batch)), 1, thread);
        return new Contender(key -> floor.ask(key).join(), () -> {
            thread.shutdown();
            pool.close();
        });
    }

    private List<Addition> add(List<Addition> batch) {
        Map<String, Addition> inLockOrder = new TreeMap<>();
        batch.forEach(addition -> inLockOrder.put(addition.key, addition));
        RowCallbackHandler totals = row -> requireNonNull(inLockOrder.get(row.getString(1))).total = row.getLong(2);
        sql.query(
                statement,
                parameters -> {
                    parameters.setObject(1, inLockOrder.keySet().toArray(String[]::new));
                    parameters.setObject(
                            2,
                            inLockOrder.values().stream()
                                    .mapToInt(addition -> addition.count)
                                    .toArray());
                },
                totals);
        return batch;
    }
}
