package dev.ratelimit.benchmarks;

import java.net.URI;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import redis.clients.jedis.JedisPool;
import redis.clients.jedis.JedisPoolConfig;

/** The same endpoints, with what Bucket4j's starter needs. On the servlet stack, its one Redis client is Jedis. */
@Configuration(proxyBeanMethods = false)
@Import(HttpApplication.class)
@EnableCaching
class Bucket4jApplication {
    @Bean
    JedisPool jedis(@Value("${spring.data.redis.url}") URI url) {
        JedisPoolConfig pool = new JedisPoolConfig();
        pool.setMaxTotal(Wrk.CONNECTIONS);
        pool.setMaxIdle(Wrk.CONNECTIONS);
        pool.setJmxEnabled(false);
        return new JedisPool(pool, url);
    }
}
