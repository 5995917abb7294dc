package dev.ratelimit.spring.rule;

import java.security.Principal;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Tells who is calling. */
public interface Users {

    /** Without Spring Security, the servlet container knows. */
    Users SERVLET = visit -> {
        Principal principal = visit == null ? null : visit.principal();
        return principal == null ? null : new User(principal.getName(), principal, null, role -> false);
    };

    /** Null if the caller is anonymous. */
    @Nullable
    User current(@Nullable Visit visit);

    /** An authenticated caller. */
    record User(
            String name,
            @Nullable Object principal,
            @Nullable Object authentication,
            Predicate<String> hasRole) {}
}
