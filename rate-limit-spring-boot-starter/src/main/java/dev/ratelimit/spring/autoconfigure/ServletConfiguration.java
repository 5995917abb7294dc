package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.internal.actuate.HealthEndpointPaths;
import dev.ratelimit.spring.internal.http.HealthPaths;
import dev.ratelimit.spring.internal.http.RateLimitHeaders;
import dev.ratelimit.spring.internal.http.Route;
import dev.ratelimit.spring.internal.http.RouteIndex;
import dev.ratelimit.spring.internal.rule.BlockingEnforcer;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.servlet.ClientAddressResolver;
import dev.ratelimit.spring.internal.servlet.CorsSupport;
import dev.ratelimit.spring.internal.servlet.ExposeHeadersInterceptor;
import dev.ratelimit.spring.internal.servlet.FormRequest;
import dev.ratelimit.spring.internal.servlet.HandlerArguments;
import dev.ratelimit.spring.internal.servlet.HandlerPaths;
import dev.ratelimit.spring.internal.servlet.MvcCorsSource;
import dev.ratelimit.spring.internal.servlet.OriginalPeerValve;
import dev.ratelimit.spring.internal.servlet.PathLimiter;
import dev.ratelimit.spring.internal.servlet.ProblemResponder;
import dev.ratelimit.spring.internal.servlet.RateLimitFilter;
import dev.ratelimit.spring.internal.servlet.RefusalExceptionResolver;
import dev.ratelimit.spring.internal.servlet.RefusalWriter;
import dev.ratelimit.spring.internal.servlet.ServletRequestViews;
import jakarta.servlet.DispatcherType;
import java.util.List;
import org.apache.catalina.valves.RemoteIpValve;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.boot.web.servlet.ServletContextInitializer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;
import org.springframework.web.util.pattern.PathPatternParser;

/** The filters, and the beans that write a 429. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
final class ServletConfiguration {

    @Bean("dev.ratelimit.headers")
    RateLimitHeaders headers(RuleFactory rules) {
        return new RateLimitHeaders(rules);
    }

    @Bean("dev.ratelimit.requestViews")
    ServletRequestViews requestViews(
            Settings settings, RateLimitHeaders headers, ObjectProvider<ServletRequestViews.Conversion> conversion) {
        return new ServletRequestViews(
                new ClientAddressResolver(settings.proxies()),
                settings.properties.ipv6Prefix(),
                headers,
                conversion.getIfAvailable(() -> ServletRequestViews.Conversion.NONE));
    }

    @Bean("dev.ratelimit.responder")
    @ConditionalOnMissingBean
    RateLimitResponder responder(RateLimitHeaders headers) {
        return new ProblemResponder(headers);
    }

    @Bean("dev.ratelimit.refusalWriter")
    RefusalWriter refusalWriter(RateLimitHeaders headers, RateLimitResponder responder, ListableBeanFactory beans) {
        return new RefusalWriter(headers, responder, new CorsSupport(beans));
    }

    @Bean("dev.ratelimit.filterRoutes")
    FilterRoutes filterRoutes(
            Settings settings, RuleFactory rules, ListableBeanFactory beans, Environment environment) {
        PathPatternParser parser =
                beans.getBeanProvider(PathPatternParser.class).getIfUnique(PathPatternParser::new);
        return new FilterRoutes(settings, rules, parser, beans.containsBean("springSecurityFilterChain"), environment);
    }

    @Bean("dev.ratelimit.filterFactory")
    FilterFactory filterFactory(
            ObjectProvider<HealthPaths> healthPaths,
            RuleEvaluator evaluator,
            BlockingEnforcer enforcer,
            ServletRequestViews views,
            RefusalWriter refusals,
            RuleFactory rules,
            Environment environment) {
        FormRequest.Limits formLimits = ServerLimits.ofForms(environment);
        HealthPaths health = healthPaths.getIfAvailable(() -> new HealthPaths(List::of));
        return routes -> new RateLimitFilter(
                new PathLimiter(new RouteIndex(routes), health, evaluator, enforcer, views),
                refusals,
                rules,
                formLimits);
    }

    @Bean("dev.ratelimit.filter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.filter")
    FilterRegistrationBean<RateLimitFilter> filter(FilterRoutes routes, FilterFactory filters) {
        return registration(filters.create(routes.first), routes.firstOrder);
    }

    @Bean("dev.ratelimit.afterAuthenticationFilter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.afterAuthenticationFilter")
    FilterRegistrationBean<RateLimitFilter> afterAuthenticationFilter(FilterRoutes routes, FilterFactory filters) {
        FilterRegistrationBean<RateLimitFilter> registration =
                registration(filters.create(routes.afterAuthentication), routes.afterAuthenticationOrder);
        registration.setEnabled(!routes.afterAuthentication.isEmpty());
        return registration;
    }

    @Bean("dev.ratelimit.pathValidator")
    PathValidator pathValidator(Settings settings, Environment environment, ObjectProvider<HandlerPaths> handlers) {
        HandlerPaths mvc = handlers.getIfAvailable();
        return new PathValidator(settings, environment, mvc == null ? List::of : mvc::get);
    }

    private static FilterRegistrationBean<RateLimitFilter> registration(RateLimitFilter filter, int order) {
        FilterRegistrationBean<RateLimitFilter> registration = new FilterRegistrationBean<>(filter);
        registration.setOrder(order);
        registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.FORWARD, DispatcherType.ASYNC);
        return registration;
    }

    interface FilterFactory {

        RateLimitFilter create(List<Route> routes);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(ManagementPortType.class)
    static final class Actuator {

        @Bean("dev.ratelimit.healthPaths")
        HealthPaths healthPaths(ObjectProvider<PathMappedEndpoints> endpoints, Environment environment) {
            return new HealthPaths(() -> endpoints.stream()
                    .flatMap(mapped -> HealthEndpointPaths.of(mapped, environment).stream())
                    .toList());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(DispatcherServlet.class)
    static final class Mvc {

        @Bean("dev.ratelimit.refusalResolver")
        RefusalExceptionResolver refusalResolver(
                RefusalWriter refusals, ObjectProvider<HandlerExceptionResolver> resolvers) {
            return new RefusalExceptionResolver(refusals, resolvers::orderedStream);
        }

        @Bean("dev.ratelimit.mvcCors")
        MvcCorsSource mvcCors(ObjectProvider<HandlerMapping> mappings) {
            return new MvcCorsSource(
                    SingletonSupplier.of(() -> mappings.orderedStream().toList()));
        }

        @Bean("dev.ratelimit.handlerArguments")
        HandlerArguments handlerArguments(
                ObjectProvider<RequestMappingInfoHandlerMapping> mappings,
                @Qualifier("mvcConversionService") ObjectProvider<ConversionService> conversions) {
            return new HandlerArguments(
                    mappings::orderedStream,
                    () -> conversions.getIfAvailable(DefaultConversionService::getSharedInstance));
        }

        @Bean("dev.ratelimit.handlerPaths")
        HandlerPaths handlerPaths(ObjectProvider<HandlerMapping> mappings) {
            return new HandlerPaths(() -> mappings.stream().toList());
        }

        @Bean("dev.ratelimit.headerExposer")
        MappedInterceptor headerExposer() {
            return new MappedInterceptor(null, new ExposeHeadersInterceptor());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(RemoteIpValve.class)
    static final class Tomcat {

        @Bean("dev.ratelimit.originalPeerValve")
        ServletContextInitializer originalPeerValve() {
            return OriginalPeerValve::install;
        }
    }
}
