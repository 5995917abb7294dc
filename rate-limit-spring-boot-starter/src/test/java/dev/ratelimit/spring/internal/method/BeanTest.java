package dev.ratelimit.spring.internal.method;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.support.App;
import java.io.IOException;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.SimpleTransactionStatus;

class BeanTest {

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited(limit = 1, period = "1m", key = "global")
    @interface OncePerMinute {}

    interface Mailer {
        @RateLimited(limit = 1, period = "1m", key = "#recipient")
        void send(String recipient);
    }

    static class Unaware {
        public void send(String recipient) {}
    }

    static class InheritingMailer extends Unaware implements Mailer {}

    static class PlainMailer implements Mailer {
        @Override
        public void send(String recipient) {}
    }

    @RateLimited(limit = 2, period = "1m", key = "global")
    static class Service {

        public void byDefault() {}

        @OncePerMinute
        public void overloaded(int number) {}

        @OncePerMinute
        public void overloaded(String text) {}

        @RateLimited(value = "shared", cost = "#batch.size()", when = "!#batch.isEmpty()")
        public void batch(List<String> batch) {}

        @RateLimited(value = "shared", refundWhen = "status == 500")
        public void failing() {
            throw new IllegalStateException();
        }

        @RateLimited(value = "shared", refundWhen = "exception instanceof T(java.io.IOException)")
        public CompletableFuture<String> later(CompletableFuture<String> result) {
            return result;
        }

        @RateLimited(name = "paced", limit = 1, period = "1m", maxWait = "1h", key = "global")
        @RateLimited("shared")
        public void paced() {}

        @Transactional
        @OncePerMinute
        public void transactional() {}

        @Cacheable("answers")
        @OncePerMinute
        public String cached() {
            return "answer";
        }
    }

    static class CountedTransactions implements PlatformTransactionManager {
        int begun;

        @Override
        public TransactionStatus getTransaction(TransactionDefinition definition) {
            begun++;
            return new SimpleTransactionStatus();
        }

        @Override
        public void commit(TransactionStatus status) {}

        @Override
        public void rollback(TransactionStatus status) {}
    }

    @EnableCaching
    @EnableTransactionManagement
    static class Beans {
        @Bean
        CacheManager caches() {
            return new ConcurrentMapCacheManager();
        }

        @Bean
        Mailer generated() {
            return (Mailer) Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {Mailer.class},
                    (proxy, method, arguments) -> method.getName().equals("hashCode") ? 0 : null);
        }

        @Bean
        Mailer lambda() {
            return recipient -> {};
        }
    }

    @AutoClose
    private final App app = App.with(
                    Service.class, Beans.class, CountedTransactions.class, InheritingMailer.class, PlainMailer.class)
            .withoutWeb()
            .policy("shared", "limit=3", "period=1m", "key=global")
            .start();

    private final Service service = app.bean(Service.class);

    private static long admitted(Runnable call) {
        return Stream.generate(() -> catchThrowable(call::run))
                .limit(5)
                .filter(thrown -> !(thrown instanceof RateLimitExceededException))
                .count();
    }

    @Test
    void aClassGivesTheDefaultAndEachOverloadHasItsOwnBudget() {
        assertThat(admitted(service::byDefault)).isEqualTo(2);
        assertThat(admitted(() -> service.overloaded(1))).isOne();
        assertThat(admitted(() -> service.overloaded("1"))).isOne();
        assertThat(admitted(() -> assertThat(service.toString()).isNotEmpty())).isEqualTo(5);
    }

    @Test
    void anInterfacesAnnotationIsEnforcedHoweverItIsImplemented() {
        Map<String, Mailer> mailers = app.beans(Mailer.class);
        assertThat(mailers)
                .hasSize(4)
                .allSatisfy((name, mailer) ->
                        assertThat(admitted(() -> mailer.send(name))).as(name).isOne());
    }

    @Test
    void methodsThatNameAPolicyShareIt() {
        assertThat(admitted(() -> service.batch(List.of()))).isEqualTo(5);
        assertThat(admitted(service::failing)).isEqualTo(5);
        assertThat(admitted(() -> service.batch(List.of("a", "b")))).isOne();

        CompletableFuture<String> result = service.later(new CompletableFuture<>());
        assertThat(admitted(service::failing)).isZero();
        result.completeExceptionally(new IOException());
        assertThat(app.limiter("shared").peek(Keys.GLOBAL).remaining()).isOne();
    }

    static class Generic implements Consumer<String> {
        @Override
        @OncePerMinute
        public void accept(String text) {}
    }

    @Test
    @SuppressWarnings("unchecked")
    void aGenericInterfacesMethodIsLimitedBehindAnInterfaceProxy() {
        try (App proxied = App.with(Generic.class)
                .withoutWeb()
                .properties("spring.aop.proxy-target-class=false")
                .start()) {
            assertThat(admitted(() -> proxied.bean(Consumer.class).accept("a"))).isOne();
        }
    }

    @Test
    void anInterruptedWaitIsARefusalAndRefundsEveryPolicy() {
        service.paced();
        Thread.currentThread().interrupt();
        Throwable thrown = catchThrowable(service::paced);
        assertThat(Thread.interrupted()).isTrue();
        assertThat(thrown).isInstanceOf(RateLimitExceededException.class).hasMessageContaining("paced");
        assertThat(app.limiter("paced").peek(Keys.GLOBAL).resetAfter()).hasMinutes(1);
        assertThat(app.limiter("shared").peek(Keys.GLOBAL).remaining()).isEqualTo(2);
    }

    @Test
    void aRefusedCallBeginsNoTransaction() {
        assertThat(admitted(service::transactional)).isOne();
        assertThat(app.bean(CountedTransactions.class).begun).isOne();
    }

    @Test
    void itRunsBeforeCaching() {
        assertThat(admitted(service::cached)).isOne();
    }
}
