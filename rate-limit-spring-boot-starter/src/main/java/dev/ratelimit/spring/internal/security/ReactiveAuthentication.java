package dev.ratelimit.spring.internal.security;

import java.security.Principal;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContext;
import reactor.core.publisher.Mono;

/** Reads Spring Security's part of the Reactor context. */
public final class ReactiveAuthentication {

    private ReactiveAuthentication() {}

    public static Mono<? extends Principal> current() {
        return ReactiveSecurityContextHolder.getContext().mapNotNull(SecurityContext::getAuthentication);
    }
}
