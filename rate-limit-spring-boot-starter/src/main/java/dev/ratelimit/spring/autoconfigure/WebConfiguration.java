package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.rule.Gate;
import dev.ratelimit.spring.rule.Rules;
import dev.ratelimit.spring.web.Cors;
import dev.ratelimit.spring.web.MvcCors;
import dev.ratelimit.spring.web.ProblemResponder;
import dev.ratelimit.spring.web.RateLimitFilter;
import dev.ratelimit.spring.web.RefusalResolver;
import dev.ratelimit.spring.web.Refusals;
import dev.ratelimit.spring.web.Routes;
import dev.ratelimit.spring.web.Visits;
import dev.ratelimit.spring.web.address.ArrivalValve;
import dev.ratelimit.spring.web.address.ClientAddresses;
import jakarta.servlet.DispatcherType;
import org.apache.catalina.valves.RemoteIpValve;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.boot.web.servlet.ServletContextInitializer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.util.pattern.PathPatternParser;

/** The filters, and what a refusal needs. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
final class WebConfiguration {

    @Bean("dev.ratelimit.visits")
    @ConditionalOnMissingBean
    Visits visits(Settings settings, Environment environment) {
        boolean rfc7239 = environment
                .getProperty("server.request.header.forwarded.naming", "")
                .contains("7239");
        return new Visits(new ClientAddresses(settings.trustedProxies, rfc7239), settings.properties.ipv6Prefix());
    }

    @Bean("dev.ratelimit.responder")
    @ConditionalOnMissingBean
    RateLimitResponder responder() {
        return new ProblemResponder();
    }

    @Bean("dev.ratelimit.refusals")
    @ConditionalOnMissingBean
    Refusals refusals(Rules rules, RateLimitResponder responder, ListableBeanFactory beans) {
        return new Refusals(rules, responder, new Cors(beans));
    }

    @Bean("dev.ratelimit.filterGates")
    FilterGates filterGates(Settings settings, Rules rules, ListableBeanFactory beans, Environment environment) {
        PathPatternParser parser =
                beans.getBeanProvider(PathPatternParser.class).getIfUnique(PathPatternParser::new);
        return new FilterGates(settings, rules, parser, beans.containsBean("springSecurityFilterChain"), environment);
    }

    @Bean("dev.ratelimit.filter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.filter")
    FilterRegistrationBean<RateLimitFilter> filter(FilterGates gates, Gate gate, Visits visits, Refusals refusals) {
        return registration(new RateLimitFilter(new Routes(gates.first), gate, visits, refusals), gates.firstOrder);
    }

    @Bean("dev.ratelimit.afterAuthenticationFilter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.afterAuthenticationFilter")
    FilterRegistrationBean<RateLimitFilter> afterAuthenticationFilter(
            FilterGates gates, Gate gate, Visits visits, Refusals refusals) {
        RateLimitFilter filter = new RateLimitFilter(new Routes(gates.afterAuthentication), gate, visits, refusals);
        FilterRegistrationBean<RateLimitFilter> registration = registration(filter, gates.afterAuthenticationOrder);
        registration.setEnabled(!gates.afterAuthentication.isEmpty());
        return registration;
    }

    private static FilterRegistrationBean<RateLimitFilter> registration(RateLimitFilter filter, int order) {
        FilterRegistrationBean<RateLimitFilter> registration = new FilterRegistrationBean<>(filter);
        registration.setOrder(order);
        registration.setDispatcherTypes(DispatcherType.REQUEST);
        return registration;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(DispatcherServlet.class)
    static final class Mvc {

        @Bean("dev.ratelimit.refusalResolver")
        @ConditionalOnMissingBean
        RefusalResolver refusalResolver(Refusals refusals, ObjectProvider<HandlerExceptionResolver> resolvers) {
            return new RefusalResolver(refusals, resolvers::orderedStream);
        }

        @Bean("dev.ratelimit.mvcCors")
        @ConditionalOnMissingBean
        MvcCors mvcCors(ObjectProvider<HandlerMapping> mappings) {
            return new MvcCors(
                    SingletonSupplier.of(() -> mappings.orderedStream().toList()));
        }

        @Bean("dev.ratelimit.headerExposer")
        @ConditionalOnMissingBean(name = "dev.ratelimit.headerExposer")
        MappedInterceptor headerExposer() {
            return new MappedInterceptor(null, MvcCors.exposer());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(RemoteIpValve.class)
    static final class Tomcat {

        @Bean("dev.ratelimit.arrivalValve")
        @ConditionalOnMissingBean(name = "dev.ratelimit.arrivalValve")
        ServletContextInitializer arrivalValve() {
            return ArrivalValve::install;
        }
    }
}
