package dev.ratelimit.spring.internal.route;

import dev.ratelimit.spring.internal.expression.Variables;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The requests that {@code paths}, {@code exclude-paths} and {@code methods} select. An empty set of methods stands for all. */
public record PathSelector(List<RoutePattern> paths, List<RoutePattern> excluded, Set<String> methods) {

    public boolean matches(String method, RequestPaths request) {
        return (methods.isEmpty() || methods.contains(method) || (method.equals("HEAD") && methods.contains("GET")))
                && request.matchesAny(paths)
                && !request.isExcludedBy(excluded);
    }

    public Variables variablesOf(RequestPaths request) {
        return new Variables() {
            @Override
            public @Nullable Object get(String policy, String name) {
                return request.variable(paths, name);
            }

            @Override
            public boolean arePathVariables() {
                return true;
            }
        };
    }
}
