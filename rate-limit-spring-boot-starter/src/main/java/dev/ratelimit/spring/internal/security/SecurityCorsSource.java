package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.servlet.CorsSupport;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.filter.CorsFilter;

/** The {@code CorsFilter} of the Spring Security chain that a request would have met. */
public record SecurityCorsSource(Supplier<List<SecurityFilterChain>> chains) implements CorsSupport.Source {

    @Override
    public @Nullable Filter corsFilter(HttpServletRequest request) {
        return chains.get().stream()
                .filter(chain -> chain.matches(request))
                .limit(1)
                .flatMap(chain -> chain.getFilters().stream())
                .filter(CorsFilter.class::isInstance)
                .findFirst()
                .orElse(null);
    }
}
