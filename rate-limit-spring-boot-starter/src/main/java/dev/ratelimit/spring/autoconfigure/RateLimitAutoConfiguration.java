package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.store.DisabledStore;
import dev.ratelimit.spring.actuate.CallTimes;
import dev.ratelimit.spring.aop.MethodRules;
import dev.ratelimit.spring.aop.RateLimitAdvisor;
import dev.ratelimit.spring.internal.redis.RedisStoreLifecycle;
import dev.ratelimit.spring.rule.Formulas;
import dev.ratelimit.spring.rule.Gate;
import dev.ratelimit.spring.rule.Rules;
import dev.ratelimit.spring.rule.Terms;
import dev.ratelimit.spring.rule.Users;
import dev.ratelimit.spring.rule.WaitingRoom;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.unit.DataSize;

/**
 * Sets up rate limiting. Each bean gives way to one of the same type, or for the filters the same name. The names are
 * qualified, since an application may well have a RateLimitFilter of its own.
 */
@AutoConfiguration
@EnableConfigurationProperties(RateLimitProperties.class)
@Import({
    RateLimitAutoConfiguration.Proxies.class,
    RedisConfiguration.class,
    SecurityConfiguration.class,
    WebConfiguration.class,
    ActuatorConfiguration.class
})
@ImportRuntimeHints(RateLimitRuntimeHints.class)
public final class RateLimitAutoConfiguration {

    @Bean("dev.ratelimit.policyVariables")
    static BeanFactoryPostProcessor policyVariables(ConfigurableEnvironment environment) {
        return beans -> PolicyVariables.translate(environment);
    }

    @Bean("dev.ratelimit.settings")
    Settings settings(RateLimitProperties properties, Environment environment) {
        return new Settings(properties, environment);
    }

    @Bean("dev.ratelimit.rateLimiters")
    @ConditionalOnMissingBean
    RateLimiters rateLimiters(
            Settings settings,
            ObjectProvider<TimeSource> time,
            ObjectProvider<RedisStoreLifecycle> redis,
            CallTimes callTimes) {
        RateLimiters.Builder builder = RateLimiters.builder();
        time.ifAvailable(builder::timeSource);
        Optional.ofNullable(settings.properties.local().maxSize())
                .map(DataSize::toBytes)
                .ifPresent(builder::maxSize);
        if (!settings.properties.enabled()) {
            builder.store((clock, maxSize) -> DisabledStore.INSTANCE);
        } else if (settings.usesRedis()) {
            RedisStoreLifecycle stores = redis.getIfAvailable(() -> {
                throw Settings.redisIsMissing("Spring Data Redis is not on the classpath");
            });
            builder.store(
                    (clock, maxSize) -> stores.open(settings.keyPrefix(), settings.sharing(), maxSize, callTimes));
        }
        settings.policies.forEach(configured -> builder.policy(configured.policy()));
        return builder.build();
    }

    @Bean("dev.ratelimit.rules")
    @ConditionalOnMissingBean
    Rules rules(Settings settings, RateLimiters limiters, BeanFactory beans) {
        Set<String> present = limiters.policies().stream().map(Policy::name).collect(Collectors.toSet());
        Map<String, Terms> terms = new HashMap<>();
        for (ConfiguredPolicy configured : settings.policies) {
            terms.put(configured.policy().name(), configured.terms());
            if (!present.contains(configured.policy().name())) {
                limiters.update(configured.policy()); // the application has its own RateLimiters bean
            }
        }
        RateLimitProperties properties = settings.properties;
        return new Rules(
                limiters,
                new Formulas(beans),
                terms,
                properties.headers(),
                Terms.Text.of("rate-limit.plan", properties.plan()));
    }

    @Bean("dev.ratelimit.waitingRoom")
    @ConditionalOnMissingBean
    WaitingRoom waitingRoom(Settings settings) {
        return new WaitingRoom(settings.maxWaiting());
    }

    @Bean("dev.ratelimit.callTimes")
    @ConditionalOnMissingBean
    CallTimes callTimes() {
        return new CallTimes();
    }

    @Bean("dev.ratelimit.gate")
    @ConditionalOnMissingBean
    Gate gate(Settings settings, RateLimiters limiters, ObjectProvider<Users> users, WaitingRoom room) {
        return new Gate(limiters, users.getIfAvailable(() -> Users.SERVLET), room, settings.properties.enabled());
    }

    @Bean("dev.ratelimit.methodRules")
    @ConditionalOnMissingBean
    MethodRules methodRules(Settings settings, RateLimiters limiters, Rules rules) {
        Set<String> withPaths = settings.pathPolicies()
                .map(configured -> configured.policy().name())
                .collect(Collectors.toSet());
        return new MethodRules(limiters, rules, settings.properties.algorithm(), withPaths);
    }

    @Bean("dev.ratelimit.advisor")
    @ConditionalOnMissingBean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RateLimitAdvisor advisor(ConfigurableListableBeanFactory beans, Environment environment) {
        return new RateLimitAdvisor(
                beans, environment.getProperty("spring.aop.proxy-target-class", Boolean.class, true));
    }

    @Bean("dev.ratelimit.startup")
    Startup startup(
            Settings settings,
            RateLimiters limiters,
            RateLimitAdvisor advisor,
            MethodRules methodRules,
            ObjectProvider<Reactive> reactive) {
        return new Startup(settings, limiters, advisor, methodRules, reactive.getIfAvailable() != null);
    }

    /** Present only in a WebFlux application. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static final class Reactive {}

    /** The annotation must work even where Boot's AOP auto-configuration is switched off. */
    static final class Proxies implements ImportBeanDefinitionRegistrar {

        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
        }
    }
}
