package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.actuate.HealthEndpointPaths;
import dev.ratelimit.spring.internal.http.HandlerArguments;
import dev.ratelimit.spring.internal.http.RefusalObservations;
import dev.ratelimit.spring.internal.response.ErrorPages;
import dev.ratelimit.spring.internal.route.FilterRoutes;
import dev.ratelimit.spring.internal.route.Handlers;
import dev.ratelimit.spring.internal.route.HealthPaths;
import dev.ratelimit.spring.internal.route.PathRoutes;
import dev.ratelimit.spring.internal.route.PathValidator;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.shedding.Shedders;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.autoconfigure.web.WebProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.core.env.Environment;

/** What the servlet and the reactive stack share. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
final class WebConfiguration {

    @Bean("dev.ratelimit.errorPages")
    ErrorPages errorPages(ApplicationContext application, ObjectProvider<WebProperties> web) {
        return new ErrorPages(application, web.getIfUnique(WebProperties::new).getResources());
    }

    @Bean("dev.ratelimit.pathRoutes")
    PathRoutes pathRoutes(LiveConfiguration configuration, FilterRoutes routes, ObjectProvider<HealthPaths> health) {
        return new PathRoutes(
                configuration.derive(routes::table), health.getIfAvailable(() -> new HealthPaths(List::of)));
    }

    @Bean("dev.ratelimit.sheddingRoutes")
    SheddingRoutes sheddingRoutes(
            LiveConfiguration configuration, Shedders shedders, FilterRoutes filters, PathRoutes policies) {
        return new SheddingRoutes(configuration, shedders, filters, policies);
    }

    @Bean("dev.ratelimit.handlerArguments")
    HandlerArguments handlerArguments(ObjectProvider<Handlers> handlers, ListableBeanFactory beans) {
        return new HandlerArguments(
                () -> handlers.getIfAvailable(() -> Handlers.NONE).methods(),
                () -> Stream.of("mvcConversionService", "webFluxConversionService")
                        .filter(beans::containsBean)
                        .map(name -> beans.getBean(name, ConversionService.class))
                        .findFirst()
                        .orElseGet(DefaultConversionService::getSharedInstance));
    }

    @Bean("dev.ratelimit.refusalObservations")
    RefusalObservations refusalObservations(PathRoutes routes, ObjectProvider<Handlers> handlers) {
        return new RefusalObservations(
                routes, () -> handlers.getIfAvailable(() -> Handlers.NONE).methods());
    }

    @Bean("dev.ratelimit.pathValidator")
    PathValidator pathValidator(
            LiveConfiguration configuration,
            Environment environment,
            ObjectProvider<Handlers> handlers,
            ListableBeanFactory beans) {
        return new PathValidator(
                configuration,
                environment,
                beans.containsBean("webHandler") ? "spring.webflux.base-path" : "server.servlet.context-path",
                () -> handlers.getIfAvailable(() -> Handlers.NONE).paths().toList());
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
}
