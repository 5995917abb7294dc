package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.client.OutboundFilter;
import dev.ratelimit.spring.internal.client.OutboundInterceptor;
import dev.ratelimit.spring.internal.client.OutboundLimiter;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.rule.ReactiveCallers;
import dev.ratelimit.spring.internal.rule.ReactiveEnforcer;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.WaitPermits;
import java.util.List;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.reactive.function.client.WebClient;

/** Applies the policies with {@code hosts} to the HTTP clients that Boot builds. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(RestClient.class)
@Import(OutboundConfiguration.Customizers.class)
final class OutboundConfiguration {

    /** Boot's interfaces for this have other names in 3.5 and in 4, so they are implemented by proxies. */
    static final List<String> CUSTOMIZERS = Stream.of(
                    "web.client.RestClientCustomizer",
                    "web.client.RestTemplateCustomizer",
                    "web.reactive.function.client.WebClientCustomizer",
                    "restclient.RestClientCustomizer",
                    "restclient.RestTemplateCustomizer",
                    "webclient.WebClientCustomizer")
            .map(name -> "org.springframework.boot." + name)
            .toList();

    @Bean("dev.ratelimit.outboundLimiter")
    OutboundLimiter outboundLimiter(LiveConfiguration configuration, RateLimiters limiters) {
        Refreshable<List<OutboundLimiter.HostRule>> hostRules =
                configuration.derive((settings, rules) -> settings.hostPolicies()
                        .map(policy -> OutboundPolicies.ruleOf(policy, rules))
                        .toList());
        return new OutboundLimiter(limiters, hostRules::current);
    }

    static final class Customizers implements ImportBeanDefinitionRegistrar {

        private final ClassLoader loader;

        Customizers(ClassLoader loader) {
            this.loader = loader;
        }

        @Override
        public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
            // Boot 3.5 has a WebClientCustomizer even without WebFlux.
            boolean webFlux =
                    ClassUtils.isPresent("org.springframework.web.reactive.function.client.WebClient", loader);
            for (String name : CUSTOMIZERS) {
                if (ClassUtils.isPresent(name, loader) && (webFlux || !name.endsWith("WebClientCustomizer"))) {
                    RootBeanDefinition definition = new RootBeanDefinition(OutboundConfiguration.class);
                    definition.setFactoryMethodName("customizer");
                    definition.setTargetType(ClassUtils.resolveClassName(name, loader));
                    definition.getConstructorArgumentValues().addIndexedArgumentValue(0, name);
                    definition.setAutowireMode(RootBeanDefinition.AUTOWIRE_CONSTRUCTOR);
                    registry.registerBeanDefinition("dev.ratelimit." + ClassUtils.getShortName(name), definition);
                }
            }
        }
    }

    static Object customizer(String type, BeanFactory beans) {
        ProxyFactory proxy = new ProxyFactory();
        proxy.addInterface(ClassUtils.resolveClassName(type, null));
        proxy.addAdvice((MethodInterceptor) invocation -> {
            if (!invocation.getMethod().getName().equals("customize")) {
                return type; // toString, the one other method that a proxy passes on
            }
            // An interceptor makes a client buffer its requests, so an application without such policies gets none.
            if (beans.getBean(Settings.class).hostPolicies().findAny().isPresent()) {
                customize(requireNonNull(invocation.getArguments()[0]), beans);
            }
            return null;
        });
        return proxy.getProxy();
    }

    @SuppressWarnings("removal") // applications still use RestTemplate
    private static void customize(Object client, BeanFactory beans) {
        OutboundLimiter limiter = beans.getBean(OutboundLimiter.class);
        WaitPermits permits = beans.getBean(WaitPermits.class);
        OutboundInterceptor interceptor = new OutboundInterceptor(limiter, beans.getBean(RuleEvaluator.class), permits);
        if (client instanceof RestClient.Builder builder) {
            builder.requestInterceptor(interceptor);
        } else if (client instanceof RestTemplate template) {
            template.getInterceptors().add(interceptor);
        } else {
            Reactive.customize(client, limiter, permits, beans);
        }
    }

    /** A class of its own, so that WebFlux is loaded only where the application has it. */
    private static final class Reactive {

        static void customize(Object builder, OutboundLimiter limiter, WaitPermits permits, BeanFactory beans) {
            ((WebClient.Builder) builder)
                    .filter(new OutboundFilter(
                            limiter,
                            beans.getBean(ReactiveCallers.class),
                            beans.getBean(ReactiveEnforcer.class),
                            permits));
        }
    }
}
