package dev.ratelimit.spring.internal.listener;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import dev.ratelimit.spring.support.RedisServer;
import io.micrometer.core.instrument.MeterRegistry;
import jakarta.jms.ConnectionFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.broker.BrokerService;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.annotation.EnableJms;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.config.DefaultJmsListenerContainerFactory;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import reactor.core.publisher.Flux;

/** A listener other than Kafka's waits on its own thread. */
@Tag("full")
class JmsListenerTest {

    private static final ConnectionFactory CONNECTIONS = new ActiveMQConnectionFactory(
            "vm://orders?create=false&jms.redeliveryPolicy.maximumRedeliveries=1&jms.redeliveryPolicy.initialRedeliveryDelay=0");
    private static final List<String> HANDLED = new CopyOnWriteArrayList<>();

    @EnableJms
    static class Consumers {

        @Bean
        DefaultJmsListenerContainerFactory jmsListenerContainerFactory(@Value("${transacted}") boolean transacted) {
            DefaultJmsListenerContainerFactory factory = new DefaultJmsListenerContainerFactory();
            factory.setConnectionFactory(CONNECTIONS);
            factory.setSessionTransacted(transacted);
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

    @BeforeEach
    void forget() {
        HANDLED.clear();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eachMessageWaitsAndAShutdownLosesNone(boolean transacted) throws Exception {
        BrokerService broker = new BrokerService();
        broker.setBrokerName("orders");
        broker.setPersistent(false);
        broker.setUseJmx(false);
        broker.start();
        try {
            List<String> orders = List.of("a", "b", "c", "d", "e", "f");
            orders.forEach(order -> new JmsTemplate(CONNECTIONS).convertAndSend("orders", order));
            App.Builder builder = App.with(Consumers.class, Orders.class)
                    .withoutWeb()
                    .properties("logging.level.org.apache=off", "transacted=" + transacted);

            try (App app = builder.start()) {
                await().during(ofMillis(300))
                        .untilAsserted(() -> assertThat(HANDLED).hasSize(2));
                app.time().advance(ofMinutes(1));
                await().during(ofMillis(300))
                        .untilAsserted(() -> assertThat(HANDLED).hasSize(4));
            }
            assertThat(HANDLED).as("only the waiting message is let through").hasSize(5);

            App restarted = builder.start();
            try (restarted) {
                await().untilAsserted(() -> assertThat(HANDLED).isEqualTo(orders));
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

    static class Estimates {

        @JmsListener(destination = "estimates")
        @RateLimited(
                name = "estimates",
                limit = 10,
                period = "10m",
                key = "global",
                cost = "#estimate",
                actualCost = "#actual")
        public void handle(String estimate, int actual) {}
    }

    @ParameterizedTest
    @CsvSource({"25, 0", "25, 4", "25, 10", "25, 17", "25, 25", "25, 31", "no number, 4"})
    void anEstimateAboveTheCapacityIsSettledWhole(String estimate, int actual) {
        try (App app = App.with(Estimates.class).withoutWeb().start()) {
            app.bean(Estimates.class).handle(estimate, actual);

            assertThat(app.limiter("estimates").peek(Keys.GLOBAL).resetAfter()).isEqualTo(ofMinutes(actual));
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

            app.bean(ListenerThreads.class).stop();

            assertThat(delivery).succeedsWithin(ofSeconds(10));
        }
    }

    /** A container with an early phase stops after the store. */
    @Test
    void aWaitDoesNotFailWhenTheStoreCloses() {
        try (App app = App.with(Others.class)
                .withoutWeb()
                .store("redis")
                .policy("keyed", "limit=1", "period=1h")
                .start()) {
            app.bean(Others.class).keyed("ann", 1);
            CompletableFuture<Void> delivery =
                    CompletableFuture.runAsync(() -> app.bean(Others.class).keyed("ann", 1));
            app.limiters().close();
            app.bean(ListenerThreads.class).stop();

            assertThat(delivery).succeedsWithin(ofSeconds(30));
        }
    }

    @Test
    void aWaitIsOneDelayedDecisionAndEarnsNoBan() {
        try (App app = App.with(Others.class)
                .withoutWeb()
                .policy("keyed", "limit=1", "period=100ms", "ban.after=2", "ban.within=1m", "ban.duration=1h")
                .start()) {
            List<Decision> decisions = new CopyOnWriteArrayList<>();
            app.limiters().onDecision(decisions::add);
            app.bean(Others.class).keyed("ann", 1);
            CompletableFuture<Void> delivery =
                    CompletableFuture.runAsync(() -> app.bean(Others.class).keyed("ann", 1));
            await().during(ofMillis(600)).until(() -> !delivery.isDone());

            app.time().advance(ofMillis(100));

            assertThat(delivery).succeedsWithin(ofSeconds(10));
            assertThat(decisions).extracting(Decision::violated).containsExactly(false, false);
            MeterRegistry meters = app.bean(MeterRegistry.class);
            assertThat(meters.get("ratelimit.decisions")
                            .tags("policy", "keyed", "outcome", "delayed")
                            .counter()
                            .count())
                    .isOne();
        }
    }

    @Test
    void aListenerRunsAsItWouldWithoutALimit() {
        try (App app = App.with(Others.class)
                .withoutWeb()
                .policy("keyed", "limit=5", "period=1m")
                .start()) {
            Others listener = app.bean(Others.class);

            listener.keyed("invalid cost", -1);
            assertThat(listener.stream("never subscribed to")).isNotNull();
            assertThat(HANDLED).containsExactly("invalid cost", "never subscribed to");

            listener.onExecutor();
            CompletableFuture<Void> delivery = CompletableFuture.runAsync(listener::onExecutor);
            await("an @Async listener holds its container")
                    .during(ofMillis(300))
                    .until(() -> !delivery.isDone());
            app.time().advance(ofMinutes(1));
            assertThat(delivery).succeedsWithin(ofSeconds(10));
        }
    }

    @EnableAsync
    static class Others {

        @JmsListener(destination = "keyed")
        @RateLimited(value = "keyed", key = "#name", cost = "#size")
        public void keyed(String name, int size) {
            HANDLED.add(name);
        }

        @JmsListener(destination = "stream")
        @RateLimited(limit = 1, period = "1m", key = "global")
        public Flux<String> stream(String name) {
            HANDLED.add(name);
            return Flux.empty();
        }

        @Async
        @JmsListener(destination = "executor")
        @RateLimited(limit = 1, period = "1m", key = "global", maxWait = "1h")
        public void onExecutor() {}
    }
}
