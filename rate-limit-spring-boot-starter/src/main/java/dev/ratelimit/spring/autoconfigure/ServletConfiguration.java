package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.RateLimitResponder;
import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.HandlerArguments;
import dev.ratelimit.spring.internal.http.RefusalObservations;
import dev.ratelimit.spring.internal.response.ErrorPages;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.route.FilterRoutes;
import dev.ratelimit.spring.internal.route.PathRoutes;
import dev.ratelimit.spring.internal.route.Stage;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.servlet.BodyWriter;
import dev.ratelimit.spring.internal.servlet.CorsSupport;
import dev.ratelimit.spring.internal.servlet.ExposeHeadersInterceptor;
import dev.ratelimit.spring.internal.servlet.FormLimits;
import dev.ratelimit.spring.internal.servlet.FunctionWork;
import dev.ratelimit.spring.internal.servlet.MvcCorsSource;
import dev.ratelimit.spring.internal.servlet.MvcHandlers;
import dev.ratelimit.spring.internal.servlet.MvcPatternParser;
import dev.ratelimit.spring.internal.servlet.MvcTemplates;
import dev.ratelimit.spring.internal.servlet.MvcWork;
import dev.ratelimit.spring.internal.servlet.PathLimiter;
import dev.ratelimit.spring.internal.servlet.ProblemResponder;
import dev.ratelimit.spring.internal.servlet.RateLimitFilter;
import dev.ratelimit.spring.internal.servlet.RefusalExceptionResolver;
import dev.ratelimit.spring.internal.servlet.RefusalProtocol;
import dev.ratelimit.spring.internal.servlet.RefusalWriter;
import dev.ratelimit.spring.internal.servlet.ServletRequestViews;
import dev.ratelimit.spring.internal.servlet.TomcatValves;
import dev.ratelimit.spring.internal.settings.Settings;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import dev.ratelimit.spring.internal.startup.FeaturesInUse;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.ServletContext;
import org.apache.catalina.valves.RemoteIpValve;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.LocaleResolver;
import org.springframework.web.servlet.ViewResolver;
import org.springframework.web.servlet.function.support.RouterFunctionMapping;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.servlet.i18n.AcceptHeaderLocaleResolver;

/** The filters, and the beans that write a 429. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
final class ServletConfiguration {

    static final String REQUEST_VIEWS = "dev.ratelimit.requestViews";

    @Bean(REQUEST_VIEWS)
    ServletRequestViews requestViews(
            ClientAddresses addresses, Refreshable<RateLimitHeaders> headers, HandlerArguments arguments) {
        return new ServletRequestViews(addresses, headers, arguments);
    }

    @Bean("dev.ratelimit.bodyWriter")
    BodyWriter bodyWriter(ErrorPages pages, ObjectProvider<BodyWriter.Templates> templates) {
        return new BodyWriter(pages, templates.getIfAvailable());
    }

    @Bean("dev.ratelimit.responder")
    @ConditionalOnMissingBean
    RateLimitResponder responder(Refreshable<RateLimitHeaders> headers, BodyWriter bodies) {
        return new ProblemResponder(headers, bodies);
    }

    @Bean("dev.ratelimit.refusalWriter")
    RefusalWriter refusalWriter(
            Refreshable<RateLimitHeaders> headers,
            RateLimitResponder responder,
            BodyWriter bodies,
            ServletRequestViews views,
            RefusalObservations observations,
            ObjectProvider<RefusalProtocol> protocols,
            ListableBeanFactory beans) {
        return new RefusalWriter(
                headers,
                responder,
                bodies,
                new CorsSupport(beans),
                views,
                observations,
                protocols.stream().toList());
    }

    @Bean("dev.ratelimit.filterRoutes")
    FilterRoutes filterRoutes(Settings settings, ListableBeanFactory beans, Environment environment) {
        int security = environment.getProperty(
                "spring.security.filter.order", Integer.class, FilterRoutes.SECURITY_FILTER_ORDER);
        return new FilterRoutes(
                settings, new MvcPatternParser(beans), beans.containsBean("springSecurityFilterChain"), security);
    }

    @Bean("dev.ratelimit.filterFactory")
    FilterFactory filterFactory(
            PathRoutes routes,
            SheddingRoutes shedding,
            Refreshable<RateLimitHeaders> headers,
            Admissions admissions,
            ServletRequestViews views,
            RefusalWriter refusals,
            Refreshable<RuleFactory> rules,
            Environment environment) {
        FormLimits formLimits = FormLimits.of(environment);
        return stage -> new RateLimitFilter(
                new PathLimiter(routes, shedding, stage, admissions, views), refusals, rules, headers, formLimits);
    }

    @Bean("dev.ratelimit.filter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.filter")
    FilterRegistrationBean<RateLimitFilter> filter(FilterRoutes routes, FilterFactory filters) {
        return registration(filters.create(Stage.FIRST), routes.firstOrder);
    }

    @Bean("dev.ratelimit.afterAuthenticationFilter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.afterAuthenticationFilter")
    FilterRegistrationBean<RateLimitFilter> afterAuthenticationFilter(FilterRoutes routes, FilterFactory filters) {
        FilterRegistrationBean<RateLimitFilter> registration =
                registration(filters.create(Stage.AFTER_AUTHENTICATION), routes.afterAuthenticationOrder);
        registration.setEnabled(routes.twoFilters);
        return registration;
    }

    private static FilterRegistrationBean<RateLimitFilter> registration(RateLimitFilter filter, int order) {
        FilterRegistrationBean<RateLimitFilter> registration = new FilterRegistrationBean<>(filter);
        registration.setOrder(order);
        registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.FORWARD, DispatcherType.ASYNC);
        return registration;
    }

    interface FilterFactory {

        RateLimitFilter create(Stage stage);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(DispatcherServlet.class)
    static final class Mvc {

        @Bean("dev.ratelimit.refusalResolver")
        RefusalExceptionResolver refusalResolver(
                RefusalWriter refusals, ObjectProvider<HandlerExceptionResolver> resolvers) {
            return new RefusalExceptionResolver(refusals, resolvers::orderedStream);
        }

        @Bean("dev.ratelimit.templates")
        MvcTemplates templates(
                ObjectProvider<ViewResolver> resolvers,
                @Qualifier(DispatcherServlet.LOCALE_RESOLVER_BEAN_NAME) ObjectProvider<LocaleResolver> locales) {
            return new MvcTemplates(
                    SingletonSupplier.of(() -> resolvers.orderedStream().toList()),
                    SingletonSupplier.of(() -> locales.getIfAvailable(AcceptHeaderLocaleResolver::new)));
        }

        @Bean("dev.ratelimit.mvcCors")
        MvcCorsSource mvcCors(ObjectProvider<HandlerMapping> mappings) {
            return new MvcCorsSource(
                    SingletonSupplier.of(() -> mappings.orderedStream().toList()));
        }

        @Bean("dev.ratelimit.handlers")
        MvcHandlers handlers(ObjectProvider<HandlerMapping> mappings) {
            return new MvcHandlers(mappings::orderedStream);
        }

        @Bean("dev.ratelimit.mvcWork")
        MvcWork mvcWork(ObjectProvider<Refreshable<RuleFactory>> rules, ObjectProvider<FeaturesInUse> features) {
            return new MvcWork(
                    SingletonSupplier.of(rules::getObject),
                    () -> features.getObject().endsOfCalls());
        }

        @Bean("dev.ratelimit.functionWork")
        SmartInitializingSingleton functionWork(
                FeaturesInUse features, ObjectProvider<RouterFunctionMapping> mappings) {
            return () -> {
                if (features.endsOfCalls()) {
                    mappings.forEach(new FunctionWork()::follow);
                }
            };
        }

        @Bean("dev.ratelimit.headerExposer")
        MappedInterceptor headerExposer() {
            return new MappedInterceptor(null, new ExposeHeadersInterceptor());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(RemoteIpValve.class)
    static final class Tomcat {

        @Bean("dev.ratelimit.tomcatValves")
        SmartInitializingSingleton tomcatValves(FeaturesInUse features, ObjectProvider<ServletContext> context) {
            return () -> {
                if (features.anyLimit()) {
                    context.ifAvailable(TomcatValves::install);
                }
            };
        }
    }
}
