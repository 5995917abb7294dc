package dev.ratelimit.spring.internal.method;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.RedisServer;
import jakarta.jms.ConnectionFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.annotation.EnableJms;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.core.JmsTemplate;

/** A listener other than Kafka's waits on its own thread. */
class JmsListenerTest {

    private static final ConnectionFactory CONNECTIONS = new ActiveMQConnectionFactory(
            "vm://orders?create=false&jms.redeliveryPolicy.maximumRedeliveries=1&jms.redeliveryPolicy.initialRedeliveryDelay=0");
    private static final List<String> HANDLED = new CopyOnWriteArrayList<>();

    @EnableJms
    static class Consumers {

        @Bean
        DefaultJmsListenerContainerFactory jmsListenerContainerFactory() {
            DefaultJmsListenerContainerFactory factory = new DefaultJmsListenerContainerFactory();
            factory.setConnectionFactory(CONNECTIONS);
            factory.setSessionTransacted(true);
            factory.setReceiveTimeout(50L);
            return factory;
        }
    }

    static class Orders {

        @JmsListener(destination = "orders")
        @RateLimited(limit = 2, period = "1m", key = "global")
        public void handle(String order) {
            HANDLED.add(order);
        }
    }

    @Test
    void eachMessageWaitsAndAShutdownLosesNone() throws Exception {
        BrokerService broker = new BrokerService();
        broker.setBrokerName("orders");
        broker.setPersistent(false);
        broker.setUseJmx(false);
        broker.start();
        try {
            List<String> orders = List.of("a", "b", "c", "d", "e");
            orders.forEach(order -> new JmsTemplate(CONNECTIONS).convertAndSend("orders", order));
            App.Builder builder =
                    App.with(Consumers.class, Orders.class).withoutWeb().properties("logging.level.org=off");

            try (App app = builder.start()) {
                await().during(ofMillis(300)).until(() -> HANDLED.size() == 2);
                app.time().advance(ofMinutes(1));
                await().during(ofMillis(300)).until(() -> HANDLED.size() == 4);
            }
            App restarted = builder.start();
            try (restarted) {
                await().until(() -> HANDLED.equals(orders));
            }
        } finally {
            broker.stop();
        }
    }

    static class Batches {

        @JmsListener(destination = "batches")
        @RateLimited(value = "batches", key = "global", cost = "#size")
        public void handle(int size) {}
    }

    @Test
    void itAlsoWaitsUnderALimitOfZeroAndIsAdmittedUnderALowOverride() {
        try (App app = App.with(Batches.class)
                .withoutWeb()
                .policy("batches", "limit=0", "period=1m")
                .start()) {
            CompletableFuture<Void> delivery =
                    CompletableFuture.runAsync(() -> app.bean(Batches.class).handle(6));
            await().during(ofMillis(300)).until(() -> !delivery.isDone());

            RateLimiter limiter = app.limiter("batches");
            limiter.overrideAll(Quota.of(2), ofHours(1));
            app.limiters().update(limiter.policy().toBuilder().limit(10).build());
            assertThat(delivery).succeedsWithin(ofSeconds(10));
            assertThat(limiter.peek(Keys.GLOBAL).resetAfter()).isEqualTo(ofMinutes(3));
        }
    }

    @Test
    void itAlsoWaitsWhileRedisIsDownAndThePolicyRefuses() {
        try (App app = App.with(Orders.class)
                .withoutWeb()
                .redis("spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + RedisServer.freePort())
                .properties("rate-limit.redis.timeout=50ms", "rate-limit.redis.on-failure=refuse")
                .start()) {
            CompletableFuture<Void> delivery =
                    CompletableFuture.runAsync(() -> app.bean(Orders.class).handle("a"));
            await().during(ofMillis(500)).until(() -> !delivery.isDone());

            app.bean(ListenerEnforcer.class).stop();

            assertThatThrownBy(delivery::join).hasCauseInstanceOf(RateLimiterUnavailableException.class);
        }
    }
}
