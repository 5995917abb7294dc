package dev.ratelimit.benchmarks;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.util.Assert;

/** Runs the named parts of the comparison, or all. */
public final class Comparison {
    private static final List<String> MAIN_PARTS = List.of(
            "local",
            "features",
            "memory",
            "filter",
            "webflux",
            "script",
            "redis",
            "async",
            "cluster",
            "http",
            "boot3",
            "gateway",
            "sql");

    private interface Part {
        void run() throws Exception;
    }

    private Comparison() {}

    public static void main(String[] args) throws Exception {
        Map<String, Part> parts = parts();
        List<String> names =
                args.length > 0 ? List.of(args) : Schedule.QUICK ? MAIN_PARTS : List.copyOf(parts.keySet());
        Assert.isTrue(parts.keySet().containsAll(names), "The parts are " + parts.keySet() + ", not " + names);
        for (String name : names) {
            long start = System.nanoTime();
            requireNonNull(parts.get(name)).run();
            System.out.printf("%nThe part '%s' took %.0f s.%n", name, (System.nanoTime() - start) / 1e9);
        }
    }

    private static Map<String, Part> parts() {
        Map<String, Part> parts = new LinkedHashMap<>();
        parts.put("local", LocalComparison::peers);
        parts.put("features", LocalComparison::features);
        parts.put("memory", LocalComparison::memory);
        parts.put("filter", SpringComparison::servlet);
        parts.put("webflux", SpringComparison::webFlux);
        parts.put("script", ScriptComparison::tokenBucket);
        parts.put("redis", RedisComparison::single);
        parts.put("async", RedisComparison::async);
        parts.put("cluster", RedisComparison::cluster);
        parts.put("http", HttpComparison::servlet);
        parts.put("tolerance", HttpComparison::tolerance);
        parts.put("settle", RedisComparison::settling);
        parts.put("boot3", HttpComparison::boot3);
        parts.put("gateway", HttpComparison::gateway);
        parts.put("sql", SqlComparison::postgres);
        parts.put("interfaces", SpringComparison::interfaces);
        parts.put("grpc", SpringComparison::grpc);
        parts.put("mcp", ToolComparison::run);
        parts.put("graphql", GraphQlComparison::queries);
        parts.put("listener", CallComparison::listener);
        parts.put("outbound", CallComparison::outbound);
        parts.put("status", LookupComparison::status);
        parts.put("sql-records", LookupComparison::usage);
        parts.put("startup", StartupComparison::run);
        parts.put("redis-features", RedisComparison::features);
        parts.put("algorithms", LocalComparison::algorithms);
        parts.put("algorithm-scripts", ScriptComparison::otherAlgorithms);
        parts.put("heap", LocalComparison::heap);
        parts.put("mariadb", SqlComparison::mariaDb);
        parts.put("sql-usage", SqlComparison::usage);
        parts.put("sql-http", HttpComparison::sql);
        parts.put("sql-idle", SqlComparison::idle);
        parts.put("shedding", OverloadComparison::run);
        return parts;
    }
}
