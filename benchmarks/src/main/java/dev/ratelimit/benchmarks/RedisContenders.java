package dev.ratelimit.benchmarks;

import dev.ratelimit.core.RateLimiters;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.cluster.RedisClusterClient;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.redisson.Redisson;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** The limiters that count in Redis. */
final class RedisContenders {

    static final List<String> PEERS = List.of("bucket4j", "bucket4j-batching", "redisson");

    private RedisContenders() {}

    /** A peer, a bare PING, "tolerant", "refused", or one of our algorithms. */
    static Contender create(String name, int port, boolean cluster) {
        String uri = "redis://127.0.0.1:" + port;
        return switch (name) {
            case "bucket4j", "bucket4j-batching" -> bucket4j(uri, cluster, name.endsWith("batching"));
            case "redisson" -> redisson(uri, cluster);
            case "ping" -> {
                RedisClient client = RedisClient.create(uri);
                RedisCommands<String, String> redis = client.connect().sync();
                yield new Contender(key -> redis.ping().equals("PONG"), client);
            }
            case "tolerant" -> ours(port, cluster, "tolerance=0.1");
            case "refused" -> ours(port, cluster, "limit=1");
            case "sliding-window-log" -> ours(port, cluster, "algorithm=" + name, "limit=100000");
            case "leaky-bucket" -> ours(port, cluster, "algorithm=" + name, "max-wait=365d");
            default -> ours(port, cluster, "algorithm=" + name);
        };
    }

    private static Contender ours(int port, boolean cluster, String... policy) {
        ConfigurableApplicationContext context = new SpringApplicationBuilder(Plain.class)
                .web(WebApplicationType.NONE)
                .bannerMode(Banner.Mode.OFF)
                .properties("spring.application.name=benchmark", "rate-limit.store=redis")
                .properties(
                        cluster
                                ? "spring.data.redis.cluster.nodes=127.0.0.1:" + port
                                : "spring.data.redis.url=redis://127.0.0.1:" + port)
                .properties("rate-limit.policies.p.limit=" + Contender.AMPLE, "rate-limit.policies.p.period=365d")
                .properties(Stream.of(policy)
                        .map(setting -> "rate-limit.policies.p." + setting)
                        .toArray(String[]::new))
                // A local decision in place of a late reply would flatter the result.
                .properties("rate-limit.redis.on-failure=refuse", "rate-limit.redis.timeout=10s")
                .run();
        return Contender.of(context.getBean(RateLimiters.class), context);
    }

    private static Contender bucket4j(String uri, boolean cluster, boolean batching) {
        AbstractRedisClient client = cluster ? RedisClusterClient.create(uri) : RedisClient.create(uri);
        ProxyManager<byte[]> buckets = (cluster
                        ? Bucket4jLettuce.casBasedBuilder((RedisClusterClient) client)
                        : Bucket4jLettuce.casBasedBuilder((RedisClient) client))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(10)))
                .build();
        BucketConfiguration configuration = BucketConfiguration.builder()
                .addLimit(limit -> limit.capacity(Contender.AMPLE).refillGreedy(Contender.AMPLE, Contender.YEAR))
                .build();
        return Contender.keyed(
                key -> (batching ? buckets.builder().withOptimization(Optimizations.batching()) : buckets.builder())
                        .build(key.getBytes(StandardCharsets.UTF_8), () -> configuration),
                bucket -> bucket.tryConsume(1),
                client);
    }

    private static Contender redisson(String uri, boolean cluster) {
        Config config = new Config();
        if (cluster) {
            config.useClusterServers().addNodeAddress(uri);
        } else {
            config.useSingleServer().setAddress(uri);
        }
        RedissonClient redisson = Redisson.create(config);
        return Contender.keyed(
                key -> {
                    RRateLimiter limiter = redisson.getRateLimiter(key);
                    // It keeps every permit for the period, so a short one is kindest to it.
                    limiter.trySetRate(RateType.OVERALL, Contender.AMPLE, Duration.ofSeconds(1));
                    return limiter;
                },
                RRateLimiter::tryAcquire,
                redisson::shutdown);
    }

    @EnableAutoConfiguration
    static class Plain {}
}
