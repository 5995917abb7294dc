package dev.ratelimit.benchmarks;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.AsyncBucketProxy;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.Optimization;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.redis.lettuce.Bucket4jLettuce;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.redisson.Redisson;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** The limiters that count in Redis. */
final class RedisContenders {

    static final List<String> PEERS = List.of("bucket4j", "bucket4j-batching", "redisson");

    private RedisContenders() {}

    /** A peer, the floor or ours. */
    static Contender create(String name, int port, boolean cluster, Policy.Builder policy) {
        String uri = "redis://127.0.0.1:" + port;
        return switch (name) {
            case "bucket4j", "bucket4j-batching" ->
                bucket4j(name, uri, cluster, policy.build().limit());
            case "redisson" -> redisson(uri, cluster);
            case Floor.NAME -> {
                if (policy.build().tolerance().orElse(0.0) > 0) {
                    yield Floor.contender(); // hardly any call need reach Redis
                }
                yield cluster ? RedisFloor.cluster(uri, namespace()) : RedisFloor.single(uri, namespace());
            }
            default -> {
                ConfigurableApplicationContext context = start(port, cluster, policy.build());
                yield Contender.of(context.getBean(RateLimiters.class), context);
            }
        };
    }

    static Contender feature(String name, int port, int keys) {
        ConfigurableApplicationContext context = start(port, false, Features.policy(name, keys));
        return new Contender(
                Features.use(name, context.getBean(RateLimiters.class).get(Contender.POLICY), keys), context);
    }

    private static ConfigurableApplicationContext start(int port, boolean cluster, Policy policy) {
        ConfigurableApplicationContext context = new SpringApplicationBuilder(Plain.class)
                .web(WebApplicationType.NONE)
                .properties("spring.application.name=" + namespace(), "rate-limit.store=redis")
                .properties(
                        cluster
                                ? "spring.data.redis.cluster.nodes=127.0.0.1:" + port
                                : "spring.data.redis.url=redis://127.0.0.1:" + port)
                // A local decision in place of a late reply would flatter the result.
                .properties("rate-limit.redis.on-failure=refuse", "rate-limit.redis.timeout=10s")
                .run();
        context.getBean(RateLimiters.class).update(policy);
        return context;
    }

    /** Keeps the keys of each JVM apart. */
    private static String namespace() {
        return "b" + ProcessHandle.current().pid();
    }

    private static Contender bucket4j(String name, String uri, boolean cluster, long limit) {
        AbstractRedisClient client = cluster ? RedisClusterClient.create(uri) : RedisClient.create(uri);
        ProxyManager<byte[]> buckets = (cluster
                        ? Bucket4jLettuce.casBasedBuilder((RedisClusterClient) client)
                        : Bucket4jLettuce.casBasedBuilder((RedisClient) client))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(10)))
                .build();
        BucketConfiguration configuration = BucketConfiguration.builder()
                .addLimit(bandwidth -> bandwidth.capacity(limit).refillGreedy(limit, Contender.YEAR))
                .build();
        Optimization optimization = name.endsWith("batching") ? Optimizations.batching() : Optimization.NONE_OPTIMIZED;
        Function<String, byte[]> names = key -> (namespace() + key).getBytes(StandardCharsets.UTF_8);
        Function<String, Bucket> blocking = Contender.cached(
                key -> buckets.builder().withOptimization(optimization).build(names.apply(key), () -> configuration));
        Function<String, AsyncBucketProxy> async = Contender.cached(key -> buckets.asAsync()
                .builder()
                .withOptimization(optimization)
                .build(names.apply(key), () -> CompletableFuture.completedFuture(configuration)));
        return new Contender(
                key -> blocking.apply(key).tryConsume(1),
                key -> async.apply(key).tryConsume(1),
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
        Function<String, RRateLimiter> limiters = Contender.cached(key -> {
            RRateLimiter limiter = redisson.getRateLimiter(namespace() + key);
            // It keeps every permit for the period, so a short one is kindest to it.
            limiter.trySetRate(RateType.OVERALL, Contender.AMPLE, Duration.ofSeconds(1));
            return limiter;
        });
        return new Contender(
                key -> limiters.apply(key).tryAcquire(),
                key -> limiters.apply(key).tryAcquireAsync(),
                redisson::shutdown);
    }

    @EnableAutoConfiguration
    static class Plain {}
}
