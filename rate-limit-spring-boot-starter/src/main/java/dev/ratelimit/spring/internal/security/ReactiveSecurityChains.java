package dev.ratelimit.spring.internal.security;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.WebFilterChainProxy;
import reactor.core.publisher.Flux;

/** Lists Spring Security's chains. They come from its filter, because the default chain is not a bean. */
final class ReactiveSecurityChains {

    private ReactiveSecurityChains() {}

    static Flux<SecurityWebFilterChain> of(WebFilterChainProxy security) {
        List<?> chains = (List<?>) requireNonNull(new DirectFieldAccessor(security).getPropertyValue("filters"));
        return Flux.fromIterable(chains).cast(SecurityWebFilterChain.class);
    }
}
