package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.cors.CorsConfigurationSource;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.servlet.HandlerExecutionChain;
import org.springframework.web.servlet.HandlerMapping;

/** The {@code @CrossOrigin} and {@code addCorsMappings} of the handler that a request would have reached. */
public record MvcCorsSource(Supplier<List<HandlerMapping>> mappings) implements CorsSupport.Source {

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
}
