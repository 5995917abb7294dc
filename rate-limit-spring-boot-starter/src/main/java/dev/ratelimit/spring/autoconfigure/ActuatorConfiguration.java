package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.spring.internal.actuate.CallTimers;
import dev.ratelimit.spring.internal.actuate.RateLimitEndpoint;
import dev.ratelimit.spring.internal.actuate.RateLimitMetrics;
import dev.ratelimit.spring.internal.actuate.SheddingMetrics;
import dev.ratelimit.spring.internal.actuate.UnknownFieldCheck;
import dev.ratelimit.spring.internal.admission.WaitPermits;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.refusal.TopRefusals;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.settings.Settings;
import dev.ratelimit.spring.internal.shedding.Shedders;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.function.Predicate;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The meters and the endpoint, each where the application has the library for it. */
@Configuration(proxyBeanMethods = false)
final class ActuatorConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static final class Meters {

        @Bean("dev.ratelimit.metrics")
        RateLimitMetrics metrics(RateLimiters limiters, WaitPermits permits, CallTimers callTimers) {
            return new RateLimitMetrics(limiters, permits, callTimers);
        }

        @Bean("dev.ratelimit.sheddingMetrics")
        SheddingMetrics sheddingMetrics(Shedders shedders, LiveConfiguration configuration) {
            return new SheddingMetrics(shedders, configuration);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
    static final class Endpoints {

        @Bean("dev.ratelimit.endpoint")
        @ConditionalOnAvailableEndpoint
        RateLimitEndpoint endpoint(
                RateLimiters limiters,
                Settings settings,
                Shedders shedders,
                Refreshable<RuleFactory> rules,
                ObjectProvider<TimeSource> time) {
            Predicate<String> showsKeys =
                    policy -> rules.current().settings().showsKeys().test(policy);
            return new RateLimitEndpoint(
                    limiters,
                    shedders,
                    new TopRefusals(limiters, time.getIfAvailable(TimeSource::system), showsKeys),
                    settings.properties.ipv6Prefix());
        }

        @Bean("dev.ratelimit.unknownFieldCheck")
        UnknownFieldCheck unknownFieldCheck() {
            return new UnknownFieldCheck();
        }
    }
}
