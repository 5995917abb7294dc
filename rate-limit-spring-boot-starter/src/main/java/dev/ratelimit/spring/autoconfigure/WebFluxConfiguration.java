package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.ReactiveRateLimitResponder;
import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.admission.ReactiveAdmissions;
import dev.ratelimit.spring.internal.caller.ReactiveCallers;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.HandlerArguments;
import dev.ratelimit.spring.internal.http.RefusalObservations;
import dev.ratelimit.spring.internal.method.MethodRules;
import dev.ratelimit.spring.internal.method.ReactiveMethodLimiter;
import dev.ratelimit.spring.internal.reactive.ExchangeObserver;
import dev.ratelimit.spring.internal.reactive.ForwardMapping;
import dev.ratelimit.spring.internal.reactive.PlainHandlers;
import dev.ratelimit.spring.internal.reactive.RateLimitHandlerAdapter;
import dev.ratelimit.spring.internal.reactive.RateLimitWebFilter;
import dev.ratelimit.spring.internal.reactive.ReactiveAddressResolver;
import dev.ratelimit.spring.internal.reactive.ReactiveBodyWriter;
import dev.ratelimit.spring.internal.reactive.ReactiveCorsSupport;
import dev.ratelimit.spring.internal.reactive.ReactiveProblemResponder;
import dev.ratelimit.spring.internal.reactive.ReactiveRefusalWriter;
import dev.ratelimit.spring.internal.reactive.ReactiveShedding;
import dev.ratelimit.spring.internal.reactive.WebFluxHandlers;
import dev.ratelimit.spring.internal.response.ErrorPages;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.route.FilterRoutes;
import dev.ratelimit.spring.internal.route.PathRoutes;
import dev.ratelimit.spring.internal.route.RoutePattern;
import dev.ratelimit.spring.internal.route.Stage;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.settings.Settings;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import dev.ratelimit.spring.internal.support.LazyValue;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.reactive.HandlerMapping;
import org.springframework.web.reactive.handler.AbstractHandlerMapping;
import org.springframework.web.reactive.result.view.ViewResolver;
import org.springframework.web.server.adapter.ForwardedHeaderTransformer;
import org.springframework.web.server.adapter.WebHttpHandlerBuilder;
import org.springframework.web.util.pattern.PathPatternParser;

/** The filters of a WebFlux application, and the beans that write a 429. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
final class WebFluxConfiguration {

    private static final String SECURITY_FILTER =
            "org.springframework.security.config.annotation.web.reactive.WebFluxSecurityConfiguration.WebFilterChainFilter";

    @Bean("dev.ratelimit.exchangeObserver")
    ExchangeObserver exchangeObserver(
            ClientAddresses addresses,
            HandlerArguments arguments,
            Refreshable<RateLimitHeaders> headers,
            Refreshable<RuleFactory> rules,
            @Qualifier(WebHttpHandlerBuilder.FORWARDED_HEADER_TRANSFORMER_BEAN_NAME)
                    ObjectProvider<ForwardedHeaderTransformer> transformer) {
        boolean handledBySpring = transformer.stream().anyMatch(forwarded -> !forwarded.isRemoveOnly());
        return new ExchangeObserver(
                addresses, new ReactiveAddressResolver(addresses, handledBySpring), arguments, headers, rules);
    }

    @Bean("dev.ratelimit.bodyWriter")
    ReactiveBodyWriter bodyWriter(ErrorPages pages, ObjectProvider<ViewResolver> resolvers) {
        return new ReactiveBodyWriter(
                pages, LazyValue.of(() -> resolvers.orderedStream().toList()));
    }

    @Bean("dev.ratelimit.responder")
    @ConditionalOnMissingBean
    ReactiveRateLimitResponder responder(Refreshable<RateLimitHeaders> headers, ReactiveBodyWriter bodies) {
        return new ReactiveProblemResponder(headers, bodies);
    }

    @Bean("dev.ratelimit.refusalWriter")
    ReactiveRefusalWriter refusalWriter(
            ReactiveRateLimitResponder responder,
            ReactiveBodyWriter bodies,
            RefusalObservations observations,
            ListableBeanFactory beans) {
        return new ReactiveRefusalWriter(responder, bodies, new ReactiveCorsSupport(beans), observations);
    }

    @Bean("dev.ratelimit.filterRoutes")
    FilterRoutes filterRoutes(
            Settings settings,
            ListableBeanFactory beans,
            @Qualifier("requestMappingHandlerMapping") ObjectProvider<AbstractHandlerMapping> controllers) {
        PathPatternParser parser = controllers.stream()
                .map(AbstractHandlerMapping::getPathPatternParser)
                .findFirst()
                .orElseGet(PathPatternParser::new);
        return new FilterRoutes(
                settings,
                text -> RoutePattern.parse(text, parser),
                beans.containsBean(SECURITY_FILTER),
                FilterRoutes.SECURITY_FILTER_ORDER);
    }

    @Bean("dev.ratelimit.filterFactory")
    FilterFactory filterFactory(
            PathRoutes routes,
            SheddingRoutes guards,
            ReactiveCallers callers,
            ReactiveAdmissions admissions,
            ReactiveRefusalWriter refusals,
            ApplicationContext application) {
        ReactiveShedding shedding = new ReactiveShedding(guards, admissions);
        return (stage, order) ->
                new RateLimitWebFilter(stage, order, routes, shedding, callers, admissions, refusals, application);
    }

    @Bean("dev.ratelimit.filter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.filter")
    RateLimitWebFilter filter(FilterRoutes routes, FilterFactory filters) {
        return filters.create(Stage.FIRST, routes.firstOrder);
    }

    @Bean("dev.ratelimit.afterAuthenticationFilter")
    @ConditionalOnMissingBean(name = "dev.ratelimit.afterAuthenticationFilter")
    RateLimitWebFilter afterAuthenticationFilter(FilterRoutes routes, FilterFactory filters) {
        return filters.create(Stage.AFTER_AUTHENTICATION, routes.afterAuthenticationOrder);
    }

    @Bean("dev.ratelimit.forwardMapping")
    @ConditionalOnClass(name = "org.springframework.cloud.gateway.route.RouteLocator")
    ForwardMapping forwardMapping(
            ObjectProvider<DispatcherHandler> dispatcher, ObjectProvider<RateLimitWebFilter> filters) {
        return ForwardMapping.of(dispatcher, filters);
    }

    @Bean("dev.ratelimit.handlerAdapter")
    RateLimitHandlerAdapter handlerAdapter(
            ApplicationContext application,
            MethodRules methods,
            ReactiveMethodLimiter limiter,
            ReactiveRefusalWriter refusals) {
        return new RateLimitHandlerAdapter(application, new PlainHandlers(methods, limiter), refusals);
    }

    @Bean("dev.ratelimit.handlers")
    WebFluxHandlers handlers(ObjectProvider<HandlerMapping> mappings) {
        return new WebFluxHandlers(mappings::orderedStream);
    }

    interface FilterFactory {
        RateLimitWebFilter create(Stage stage, int order);
    }
}
