package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.StoreType;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.core.internal.store.DisabledStore;
import dev.ratelimit.core.internal.store.LocalStore;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.spring.internal.actuate.CallTimers;
import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.admission.RunningCalls;
import dev.ratelimit.spring.internal.admission.WaitPermits;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import dev.ratelimit.spring.internal.client.HostKind;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.graphql.GraphQlKind;
import dev.ratelimit.spring.internal.grpc.GrpcKind;
import dev.ratelimit.spring.internal.jdbc.JdbcStoreLifecycle;
import dev.ratelimit.spring.internal.listener.ListenerThreads;
import dev.ratelimit.spring.internal.method.AsyncMethodPostProcessor;
import dev.ratelimit.spring.internal.method.MethodLimiter;
import dev.ratelimit.spring.internal.method.MethodRules;
import dev.ratelimit.spring.internal.method.RateLimitAdvisor;
import dev.ratelimit.spring.internal.method.ReactiveMethodLimiter;
import dev.ratelimit.spring.internal.properties.PolicyEnvironmentVariables;
import dev.ratelimit.spring.internal.properties.PolicyNameCheck;
import dev.ratelimit.spring.internal.properties.RateLimitProperties;
import dev.ratelimit.spring.internal.properties.ServerLimits;
import dev.ratelimit.spring.internal.redis.RedisStoreLifecycle;
import dev.ratelimit.spring.internal.refusal.RefusalEvents;
import dev.ratelimit.spring.internal.refusal.ThresholdEvents;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.route.PathKind;
import dev.ratelimit.spring.internal.rule.CallKind;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.security.LoginKind;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.settings.QuotaResolverBeans;
import dev.ratelimit.spring.internal.settings.Settings;
import dev.ratelimit.spring.internal.shedding.Shedders;
import dev.ratelimit.spring.internal.startup.FeaturesInUse;
import dev.ratelimit.spring.internal.startup.StartupValidator;
import dev.ratelimit.spring.internal.store.StoreLifecycle;
import dev.ratelimit.spring.internal.store.StoreSettings;
import dev.ratelimit.spring.internal.support.LazyValue;
import dev.ratelimit.spring.internal.tool.ToolKind;
import java.util.List;
import java.util.Optional;
import java.util.function.IntSupplier;
import org.springframework.aop.Advisor;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.ImportRuntimeHints;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.unit.DataSize;

/**
 * Sets up rate limiting. The bean names are qualified, since an application may well have a {@code rateLimitFilter} of its
 * own.
 */
@AutoConfiguration
@EnableConfigurationProperties(RateLimitProperties.class)
@Import({
    RateLimitAutoConfiguration.Proxies.class,
    RedisConfiguration.class,
    JdbcConfiguration.class,
    PathKind.class,
    LoginKind.class,
    HostKind.class,
    GrpcKind.class,
    ToolKind.class,
    GraphQlKind.class,
    WebSocketConfiguration.class,
    ListenerConfiguration.class,
    ReactorConfiguration.class,
    WebConfiguration.class,
    ServletConfiguration.class,
    WebFluxConfiguration.class,
    ActuatorConfiguration.class,
    RefreshConfiguration.class
})
@ImportRuntimeHints(RateLimitRuntimeHints.class)
public final class RateLimitAutoConfiguration {

    @Bean("dev.ratelimit.policyVariables")
    static BeanFactoryPostProcessor policyVariables(ConfigurableEnvironment environment) {
        return beans -> {
            PolicyEnvironmentVariables.translate(environment);
            PolicyNameCheck.check(environment);
        };
    }

    @Bean("dev.ratelimit.settings")
    Settings settings(
            RateLimitProperties properties, Environment environment, List<CallKind> kinds, ListableBeanFactory beans) {
        return new Settings(properties, environment, kinds, new QuotaResolverBeans(beans));
    }

    @Bean("dev.ratelimit.rateLimiters")
    @ConditionalOnMissingBean
    RateLimiters rateLimiters(
            Settings settings,
            ObjectProvider<TimeSource> time,
            ObjectProvider<RedisStoreLifecycle> redis,
            ObjectProvider<JdbcStoreLifecycle> jdbc,
            CallTimers callTimers) {
        RateLimiters.Builder builder = RateLimiters.builder().quotaRefresh(settings.quotaRefresh());
        time.ifAvailable(builder::timeSource);
        Optional.ofNullable(settings.properties.local().maxSize())
                .map(DataSize::toBytes)
                .ifPresent(builder::maxSize);
        if (settings.properties.enabled()) {
            for (StoreType type : settings.stores.inUse()) {
                Store.Factory store = type == StoreType.LOCAL
                        ? LocalStore::new
                        : (clock, maxSize) -> lifecycleOf(type, settings.stores, redis, jdbc)
                                .open(settings.stores, maxSize, callTimers.of(type.toString()));
                builder = type == settings.properties.store() ? builder.store(store) : builder.otherStore(store);
            }
        } else {
            builder.store((clock, maxSize) -> new DisabledStore());
        }
        RateLimiters limiters = builder.build();
        settings.policies.forEach(configured ->
                limiters.replace(configured.policy(), configured.properties().enabled()));
        return limiters;
    }

    private static StoreLifecycle lifecycleOf(
            StoreType shared,
            StoreSettings settings,
            ObjectProvider<RedisStoreLifecycle> redis,
            ObjectProvider<JdbcStoreLifecycle> jdbc) {
        return shared == StoreType.REDIS
                ? redis.getIfAvailable(() -> {
                    throw settings.redisIsMissing("Spring Data Redis is not on the classpath");
                })
                : jdbc.getIfAvailable(() -> {
                    throw JdbcConfiguration.wasLeftOut(settings);
                });
    }

    @Bean("dev.ratelimit.configuration")
    LiveConfiguration configuration(Settings settings, RateLimiters limiters, BeanFactory beans) {
        return new LiveConfiguration(settings, limiters, beans);
    }

    @Bean("dev.ratelimit.rules")
    Refreshable<RuleFactory> rules(LiveConfiguration configuration) {
        return configuration.derive((settings, rules) -> rules);
    }

    @Bean("dev.ratelimit.headers")
    Refreshable<RateLimitHeaders> headers(Refreshable<RuleFactory> rules) {
        return rules.derive(RateLimitHeaders::new);
    }

    @Bean("dev.ratelimit.clientAddresses")
    ClientAddresses clientAddresses(Settings settings) {
        return new ClientAddresses(settings.proxies(), settings.properties.ipv6Prefix());
    }

    @Bean("dev.ratelimit.waitPermits")
    WaitPermits waitPermits(Settings settings) {
        return settings.properties.maxWaiting() != null
                ? new WaitPermits(settings.maxWaiting())
                : new WaitPermits(settings.maxWaiting(), new WaitPermits(ServerLimits.MAX_WAITING_WITHOUT_THREADS));
    }

    @Bean("dev.ratelimit.shedders")
    Shedders shedders(
            LiveConfiguration configuration,
            WaitPermits permits,
            ObjectProvider<TimeSource> time,
            ApplicationContext application) {
        TimeSource own = time.getIfAvailable();
        IntSupplier threads = () -> application.containsBean(ServletConfiguration.REQUEST_VIEWS)
                ? ServerLimits.servletThreads(application.getEnvironment())
                : LoadShedder.UNLIMITED_THREADS;
        return new Shedders(
                configuration,
                new Shedders.Server(threads, permits, own == null ? System::nanoTime : () -> own.epochMicros() * 1000));
    }

    @Bean("dev.ratelimit.events")
    @Lazy(false)
    RefusalEvents events(RateLimiters limiters, ApplicationEventPublisher publisher, ObjectProvider<TimeSource> time) {
        return new RefusalEvents(limiters, publisher, time.getIfAvailable(TimeSource::system));
    }

    @Bean("dev.ratelimit.callTimers")
    CallTimers callTimers() {
        return new CallTimers();
    }

    @Bean("dev.ratelimit.thresholdEvents")
    @Lazy(false)
    ThresholdEvents thresholdEvents(RateLimiters limiters, ApplicationContext application) {
        return new ThresholdEvents(limiters, application);
    }

    @Bean("dev.ratelimit.runningCalls")
    RunningCalls runningCalls(ObjectProvider<TimeSource> time) {
        return new RunningCalls(time.getIfAvailable(TimeSource::system));
    }

    @Bean("dev.ratelimit.settleRequests")
    SmartLifecycle settleRequests(RunningCalls running) {
        return running.settleRequests();
    }

    @Bean("dev.ratelimit.settleTheRest")
    SmartLifecycle settleTheRest(RunningCalls running) {
        return running.settleTheRest();
    }

    @Bean("dev.ratelimit.admissions")
    Admissions admissions(
            Settings settings,
            RateLimiters limiters,
            ObjectProvider<UserResolver> users,
            WaitPermits permits,
            RunningCalls running) {
        return new Admissions(
                limiters,
                users.getIfAvailable(() -> UserResolver.CONTAINER),
                permits,
                running,
                settings.properties.enabled());
    }

    @Bean("dev.ratelimit.methodRules")
    MethodRules methodRules(Refreshable<RuleFactory> rules) {
        return new MethodRules(rules);
    }

    @Bean("dev.ratelimit.advisor")
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static RateLimitAdvisor advisor(ConfigurableListableBeanFactory beans, Environment environment) {
        return new RateLimitAdvisor(
                beans, environment.getProperty("spring.aop.proxy-target-class", Boolean.class, true));
    }

    @Bean("dev.ratelimit.attemptAdvisor")
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor attemptAdvisor(RateLimitAdvisor advisor) {
        return advisor.aroundAttempts();
    }

    @Bean("dev.ratelimit.asyncMethods")
    static AsyncMethodPostProcessor asyncMethods(
            ObjectProvider<MethodLimiter> limiter, ObjectProvider<FeaturesInUse> features) {
        return new AsyncMethodPostProcessor(
                LazyValue.of(limiter::getObject),
                () -> features.getObject().callersOfMethods()
                        || features.getObject().endsOfCalls());
    }

    @Bean("dev.ratelimit.methodLimiter")
    MethodLimiter methodLimiter(
            MethodRules methodRules,
            Admissions admissions,
            ListenerThreads listeners,
            ObjectProvider<RequestView.Source> requests,
            ObjectProvider<ReactiveMethodLimiter> reactive) {
        return new MethodLimiter(
                methodRules,
                admissions,
                listeners,
                RequestView.Source.of(requests.orderedStream().toList()),
                LazyValue.of(reactive::getObject));
    }

    @Bean("dev.ratelimit.featuresInUse")
    FeaturesInUse featuresInUse(
            LiveConfiguration configuration,
            Refreshable<RuleFactory> rules,
            RateLimitAdvisor advisor,
            MethodRules methodRules,
            ConfigurableListableBeanFactory beans) {
        return new FeaturesInUse(configuration, rules, advisor, methodRules, beans);
    }

    @Bean("dev.ratelimit.startup")
    StartupValidator startup(
            LiveConfiguration configuration,
            RateLimiters limiters,
            RateLimitAdvisor advisor,
            MethodRules methodRules,
            ConfigurableListableBeanFactory beans) {
        return new StartupValidator(configuration, limiters, advisor, methodRules, beans);
    }

    /** The annotation must work even where Boot's AOP auto-configuration is switched off. */
    static final class Proxies implements ImportBeanDefinitionRegistrar {

        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
        }
    }
}
