package dev.ratelimit.benchmarks;

import dev.ratelimit.core.internal.jdbc.DatabaseServer;
import dev.ratelimit.core.internal.jdbc.PostgresServer;
import java.io.IOException;
import java.util.List;

/** Loads the same application with no limiter, with ours and with a peer. */
final class HttpComparison {
    private static final HttpSetUp NONE = HttpSetUp.none(HttpApplication.class);
    private static final HttpSetUp LOCAL = HttpSetUp.local();
    private static final HttpSetUp EXACT = HttpSetUp.exact(HttpApplication.class);

    private HttpComparison() {}

    static void servlet() throws IOException, InterruptedException {
        try (HttpContest contest = new HttpContest(Classpath.CURRENT)) {
            List<HttpSetUp> main = List.of(NONE, LOCAL, EXACT);
            List<HttpSetUp> all = List.of(NONE, HttpSetUp.floor(false), LOCAL, HttpSetUp.floor(true), EXACT);
            shares(contest, "HTTP, filter, 10,000 clients", "/filter", Schedule.QUICK ? main : all);
            if (!Schedule.QUICK) {
                shares(contest, "HTTP, annotation, 10,000 clients", "/annotation", main);
            }
            for (String way : List.of("filter", "annotation")) {
                shares(
                        contest,
                        "HTTP, " + way + ", a flood of refused requests",
                        "/" + way,
                        List.of(NONE, HttpSetUp.refusing()));
            }
        }
    }

    /** The local store is the floor. */
    static void tolerance() throws IOException, InterruptedException {
        HttpSetUp tolerant = HttpSetUp.tolerant();
        try (HttpContest contest = new HttpContest(Classpath.CURRENT)) {
            shares(contest, "HTTP with a tolerance, 10,000 clients", "/filter", List.of(NONE, LOCAL, tolerant))
                    .ratio(Metric.RATE, tolerant.name(), LOCAL.name());
        }
    }

    static void sql() throws IOException, InterruptedException {
        try (DatabaseServer postgres = new PostgresServer();
                HttpContest contest = new HttpContest(Classpath.CURRENT)) {
            List<HttpSetUp> setUps =
                    List.of(NONE, HttpSetUp.sql(postgres.url(), true), HttpSetUp.sql(postgres.url(), false));
            shares(contest, "HTTP on PostgreSQL, 10,000 clients", "/filter", setUps);
        }
    }

    static void boot3() throws IOException, InterruptedException {
        HttpSetUp caffeine = HttpSetUp.bucket4j(false);
        HttpSetUp redis = HttpSetUp.bucket4j(true);
        try (HttpContest contest = new HttpContest(Classpath.BOOT_3)) {
            shares(contest, "HTTP on Boot 3.5, 10,000 clients", "/filter", List.of(NONE, LOCAL, caffeine, EXACT, redis))
                    .addedRatio(Metric.TIME, LOCAL.name(), caffeine.name(), NONE.name())
                    .addedRatio(Metric.TIME, EXACT.name(), redis.name(), NONE.name());
        }
    }

    static void gateway() throws IOException, InterruptedException {
        HttpSetUp none = HttpSetUp.none(GatewayApplication.class);
        HttpSetUp ours = HttpSetUp.exact(GatewayApplication.class);
        HttpSetUp theirs = HttpSetUp.gatewayLimiter();
        try (HttpContest contest = new HttpContest(Classpath.GATEWAY)) {
            shares(contest, "Gateway, 10,000 clients", "/filter", List.of(none, ours, theirs))
                    .addedRatio(Metric.TIME, ours.name(), theirs.name(), none.name());
        }
    }

    private static Results shares(HttpContest contest, String title, String path, List<HttpSetUp> setUps)
            throws IOException, InterruptedException {
        return contest.measure(title, path, setUps).ratiosTo(Metric.RATE, NONE.name());
    }
}
