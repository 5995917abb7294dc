package dev.ratelimit.spring.internal.redis;

import dev.ratelimit.core.internal.redis.ScriptClient;
import java.time.Duration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Chooses how to reach Redis through the application's connection factory, which is used but never reconfigured. */
final class ScriptClients {

    private ScriptClients() {}

    static ScriptClient of(RedisConnectionFactory factory, Duration timeout) {
        if (factory instanceof LettuceConnectionFactory lettuce) {
            return new LettuceScriptClient(lettuce, timeout);
        }
        // Keeping each call within one slot is right on any Redis, so an unknown factory is taken for a Cluster's.
        boolean cluster = !(factory instanceof JedisConnectionFactory jedis) || jedis.isRedisClusterAware();
        return new BlockingScriptClient(factory, cluster, timeout);
    }
}
