package dev.ratelimit.benchmarks;

import dev.ratelimit.spring.RateLimited;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import jakarta.servlet.Filter;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Two trivial endpoints: one for the filter's policy, and one with the annotation. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
class HttpApplication {

    @RestController
    static class Filtered {
        @GetMapping("/filter")
        String answer() {
            return "ok";
        }
    }

    @RestController
    static class Annotated {
        @GetMapping("/annotation")
        @RateLimited(limitString = "${limit}", period = "365d")
        String answer() {
            return "ok";
        }
    }

    /** The floor for an exact limiter: each request waits for one round trip to Redis. */
    @Bean
    @ConditionalOnProperty("floor.ping")
    Filter ping(@Value("${spring.data.redis.url}") String url) {
        RedisCommands<String, String> redis = RedisClient.create(url).connect().sync();
        return (request, response, chain) -> {
            redis.ping();
            chain.doFilter(request, response);
        };
    }

    @Bean
    @ConditionalOnProperty("floor.headers")
    Filter headers() {
        return new FixedHeaders();
    }
}
