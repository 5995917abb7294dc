package dev.ratelimit.spring.rule;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.security.access.hierarchicalroles.RoleHierarchy;
import org.springframework.security.authentication.AuthenticationTrustResolver;
import org.springframework.security.authentication.AuthenticationTrustResolverImpl;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextHolderStrategy;

/** Asks Spring Security who is calling, and the servlet container if it knows of nobody. */
public record SecurityUsers(Supplier<SecurityContextHolderStrategy> contexts, Supplier<RoleHierarchy> roles)
        implements Users {

    private static final AuthenticationTrustResolver TRUST = new AuthenticationTrustResolverImpl();

    @Override
    public @Nullable User current(@Nullable Visit visit) {
        Authentication authentication = contexts.get().getContext().getAuthentication();
        if (authentication == null) {
            return SERVLET.current(visit);
        }
        return TRUST.isAuthenticated(authentication)
                ? new User(
                        authentication.getName(),
                        authentication.getPrincipal(),
                        authentication,
                        role -> hasRole(authentication, role))
                : null;
    }

    private boolean hasRole(Authentication authentication, String role) {
        String authority = role.startsWith("ROLE_") ? role : "ROLE_" + role;
        return roles.get().getReachableGrantedAuthorities(authentication.getAuthorities()).stream()
                .anyMatch(granted -> authority.equals(granted.getAuthority()));
    }
}
