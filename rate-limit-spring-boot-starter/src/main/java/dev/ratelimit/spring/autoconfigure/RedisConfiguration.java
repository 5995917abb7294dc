package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.redis.RedisStoreLifecycle;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Offers the Redis store where Spring Data Redis is there. It does nothing until the properties ask for it. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(RedisConnectionFactory.class)
final class RedisConfiguration {

    @Bean("dev.ratelimit.redisStores")
    @ConditionalOnMissingBean
    RedisStoreLifecycle redisStores(ObjectProvider<RedisConnectionFactory> factories) {
        return new RedisStoreLifecycle(() -> factories.getIfAvailable(() -> {
            throw Settings.redisIsMissing("there is no RedisConnectionFactory bean");
        }));
    }
}
