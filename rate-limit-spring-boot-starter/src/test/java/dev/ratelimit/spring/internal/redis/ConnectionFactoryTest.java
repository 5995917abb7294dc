package dev.ratelimit.spring.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.spring.RateLimitConnectionFactory;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.RedisServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** Which of an application's Redis servers the limiter uses. */
class ConnectionFactoryTest {

    @AutoClose
    private static final RedisServer MAIN = new RedisServer();

    @AutoClose
    private static final RedisServer OWN = new RedisServer();

    private static App start(Class<?>... beans) {
        MAIN.cli("FLUSHALL");
        OWN.cli("FLUSHALL");
        App app = App.with(beans)
                .withoutWeb()
                .redis(MAIN.properties())
                .policy("p", "limit=1", "period=1d")
                .start();
        app.limiter("p").tryAcquire("k");
        return app;
    }

    @Test
    void theMarkedFactoryIsTheLimitersAndTheApplicationKeepsItsOwn() {
        try (App app = start(Marked.class)) {
            app.bean(StringRedisTemplate.class).opsForValue().set("mine", "1");

            assertThat(OWN.cli("KEYS", "*:p:*")).isNotEmpty();
            assertThat(MAIN.cli("KEYS", "*")).isEqualTo("mine");
        }
    }

    @Test
    void theMarkWinsOverPrimaryWhichWinsOverTheRest() {
        start(Marked.class, Preferred.class, Plain.class).close();
        assertThat(OWN.cli("KEYS", "*:p:*")).isNotEmpty();

        start(Preferred.class, Plain.class).close();
        assertThat(MAIN.cli("KEYS", "*:p:*")).isNotEmpty();
    }

    @Test
    void severalFactoriesWithoutAChoiceStopTheStart() {
        assertThatThrownBy(() -> start(Plain.class, Another.class))
                .rootCause()
                .hasMessageContainingAll("plain", "another", "@RateLimitConnectionFactory", "@Primary");
    }

    static class Marked {
        @Bean(defaultCandidate = false)
        @RateLimitConnectionFactory
        LettuceConnectionFactory rateLimitRedis() {
            return new LettuceConnectionFactory("127.0.0.1", OWN.port);
        }
    }

    static class Preferred {
        @Bean
        @Primary
        LettuceConnectionFactory preferredRedis() {
            return new LettuceConnectionFactory("127.0.0.1", MAIN.port);
        }
    }

    static class Plain {
        @Bean
        LettuceConnectionFactory plainRedis() {
            return new LettuceConnectionFactory("127.0.0.1", OWN.port);
        }
    }

    static class Another {
        @Bean
        LettuceConnectionFactory anotherRedis() {
            return new LettuceConnectionFactory("127.0.0.1", OWN.port);
        }
    }
}
