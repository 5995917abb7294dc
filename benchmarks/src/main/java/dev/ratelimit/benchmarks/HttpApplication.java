package dev.ratelimit.benchmarks;

import dev.ratelimit.spring.RateLimited;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Two trivial endpoints: one for the filter's policy, and one with the annotation. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
public class HttpApplication {

    public static void main(String[] args) {
        SpringApplication.run(HttpApplication.class, args);
    }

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
        @RateLimited(limit = Contender.AMPLE, period = "365d")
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

    /** The floor for any limiter: the same five headers with fixed values. */
    @Bean
    @ConditionalOnProperty("floor.headers")
    Filter headers() {
        return (request, servletResponse, chain) -> {
            HttpServletResponse response = (HttpServletResponse) servletResponse;
            response.setHeader("X-RateLimit-Limit", "1000000000");
            response.setHeader("X-RateLimit-Remaining", "999000000");
            response.setHeader("X-RateLimit-Reset", "1798761660");
            response.setHeader("RateLimit-Policy", "\"p\";q=1000000000;w=31536000");
            response.setHeader("RateLimit", "\"p\";r=999000000;t=31536;a=999000000;w=31536");
            chain.doFilter(request, response);
        };
    }
}
