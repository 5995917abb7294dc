package dev.ratelimit.spring.web;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.cors.CorsConfigurationSource;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.HandlerMapping;

/** The {@code @CrossOrigin} and {@code addCorsMappings} of the handler that a request would have reached. */
public record MvcCors(Supplier<List<HandlerMapping>> mappings) implements Cors.Source {

    @Override
    public @Nullable Filter corsFilter(HttpServletRequest request) throws Exception {
        for (HandlerMapping mapping : mappings.get()) {
            HandlerExecutionChain chain = mapping.getHandler(request);
            if (chain != null) {
                return chain.getInterceptorList().stream()
                        .filter(CorsConfigurationSource.class::isInstance)
                        .map(source -> new CorsFilter((CorsConfigurationSource) source))
                        .findFirst()
                        .orElse(null);
            }
        }
        return null;
    }

    /** Exposes the headers of an admitted request, whose origin is allowed only after the filter has written them. */
    public static HandlerInterceptor exposer() {
        return new HandlerInterceptor() {
            @Override
            public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
                Exchange exchange = request.getHeader("Origin") == null ? null : Exchange.find(request);
                if (exchange != null && !exchange.verdicts().isEmpty()) {
                    Headers.exposeIfAllowed(response);
                }
                return true;
            }
        };
    }
}
