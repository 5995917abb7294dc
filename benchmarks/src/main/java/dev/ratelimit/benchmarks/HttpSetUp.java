package dev.ratelimit.benchmarks;

import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** An application with one way of limiting its requests. */
record HttpSetUp(String name, Class<?> application, Kind kind, List<String> properties) implements Serializable {
    static final int CLIENTS = 10_000;

    private static final int LIMIT = Contender.limitFor(CLIENTS);
    private static final String WITHOUT_OURS =
            "spring.autoconfigure.exclude=" + RateLimitAutoConfiguration.class.getName();

    /** What a set-up must be seen to do. */
    enum Kind {
        COUNTS_NOTHING,
        COUNTS,
        COUNTS_IN_REDIS,
        REPORTS_LATER,
        REFUSES
    }

    static HttpSetUp none(Class<?> application) {
        return new HttpSetUp("no limiter", application, Kind.COUNTS_NOTHING, List.of(WITHOUT_OURS));
    }

    static HttpSetUp floor(boolean ping) {
        return new HttpSetUp(
                ping ? "fixed headers and PING" : "fixed headers",
                HttpApplication.class,
                Kind.COUNTS_NOTHING,
                List.of(WITHOUT_OURS, "floor.headers=true", "floor.ping=" + ping));
    }

    static HttpSetUp local() {
        return new HttpSetUp("ours, local", HttpApplication.class, Kind.COUNTS, List.of());
    }

    static HttpSetUp exact(Class<?> application) {
        return new HttpSetUp("ours, exact Redis", application, Kind.COUNTS_IN_REDIS, List.of("rate-limit.store=redis"));
    }

    static HttpSetUp tolerant() {
        return new HttpSetUp(
                "ours, tolerant Redis",
                HttpApplication.class,
                Kind.REPORTS_LATER,
                List.of("rate-limit.store=redis", "rate-limit.redis.tolerance=0.1"));
    }

    static HttpSetUp sql(String url, boolean tolerant) {
        String kind = tolerant ? "tolerant" : "exact";
        List<String> properties = new ArrayList<>(SqlApplication.properties(url, kind + "_"));
        properties.add("rate-limit.jdbc.tolerance=" + (tolerant ? 0.1 : 0));
        return new HttpSetUp(
                "ours, " + kind + " SQL",
                SqlApplication.class,
                tolerant ? Kind.REPORTS_LATER : Kind.COUNTS,
                properties);
    }

    static HttpSetUp refusing() {
        return new HttpSetUp("ours, refusing", HttpApplication.class, Kind.REFUSES, List.of("limit=1"));
    }

    static HttpSetUp gatewayLimiter() {
        return new HttpSetUp(
                "RedisRateLimiter",
                GatewayApplication.class,
                Kind.COUNTS_IN_REDIS,
                List.of(WITHOUT_OURS, "gateway-limit=" + LIMIT));
    }

    static HttpSetUp bucket4j(boolean redis) {
        String limit = "bucket4j.filters[0].rate-limits[0].";
        return new HttpSetUp(
                redis ? "bucket4j, Redis" : "bucket4j, Caffeine",
                Bucket4jApplication.class,
                redis ? Kind.COUNTS_IN_REDIS : Kind.COUNTS,
                List.of(
                        WITHOUT_OURS,
                        "spring.cache.type=" + (redis ? "none" : "jcache"),
                        "spring.cache.cache-names=buckets",
                        "bucket4j.enabled=true",
                        "bucket4j.cache-to-use=" + (redis ? "redis-jedis" : "jcache"),
                        "bucket4j.filters[0].cache-name=buckets",
                        "bucket4j.filters[0].url=/filter",
                        limit + "cache-key=getHeader('X-Forwarded-For')",
                        limit + "bandwidths[0].capacity=" + LIMIT,
                        limit + "bandwidths[0].time=365",
                        limit + "bandwidths[0].unit=days"));
    }

    /** Starts the application in this JVM, and gives its port. */
    int start(int redisPort) {
        return new SpringApplicationBuilder(application)
                .properties(
                        "server.address=127.0.0.1",
                        "server.port=0",
                        "server.shutdown=immediate",
                        "spring.data.redis.url=redis://127.0.0.1:" + redisPort,
                        "bucket4j.enabled=false",
                        "limit=" + LIMIT,
                        "rate-limit.trusted-proxies=127.0.0.1",
                        "rate-limit.redis.key-prefix=" + name.replaceAll("\\W", ""),
                        // A local decision in place of a late reply would flatter the result.
                        "rate-limit.redis.on-failure=refuse",
                        "rate-limit.redis.timeout=10s",
                        "rate-limit.policies.p.paths=/filter",
                        "rate-limit.policies.p.limit=${limit}",
                        "rate-limit.policies.p.period=365d")
                .properties(properties.toArray(String[]::new))
                .run()
                .getEnvironment()
                .getRequiredProperty("local.server.port", Integer.class);
    }
}
