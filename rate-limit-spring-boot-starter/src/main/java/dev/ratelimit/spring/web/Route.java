package dev.ratelimit.spring.web;

import dev.ratelimit.spring.rule.Rule;
import java.util.List;
import java.util.Set;

/** A rule, and the requests that the filter applies it to. No methods means all. */
public record Route(Rule rule, List<Glob> paths, List<Glob> excluded, Set<String> methods) {

    boolean matches(String method, RequestPaths request) {
        return (methods.isEmpty() || methods.contains(method) || (method.equals("HEAD") && methods.contains("GET")))
                && request.matchesAny(paths)
                && !request.isExcludedBy(excluded);
    }
}
