package dev.ratelimit.spring.internal.route;

import dev.ratelimit.spring.internal.rule.Rule;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPatternParser;

/** Finds the routes for a path template, such as /pets/{id}, where {@link PathRoutes} finds those for one request. */
public final class RouteFinder {

    private final PathRoutes routes;
    private final HealthPaths health;
    private final Handlers handlers;
    private final String servletPath;

    /** The servlet path is empty unless the dispatcher servlet has one. A policy's paths may include it or not. */
    public RouteFinder(PathRoutes routes, Handlers handlers, String servletPath) {
        this.routes = routes;
        health = routes.health();
        this.handlers = handlers;
        this.servletPath = servletPath;
    }

    public List<Found> find(String method, String template) {
        RequestPaths paths = pathsOf(template);
        PathRoutes.Table table = routes.current();
        List<Found> found = new ArrayList<>();
        for (RouteIndex index : List.of(table.first(), table.afterAuthentication())) {
            List<Rule> matching = index.matching(method, paths);
            if (method.matches("GET|HEAD") && health.contains(paths)) {
                index.naming(health, matching, paths).forEach(rule -> found.add(new Found(rule, false)));
                continue;
            }
            for (Route route : index.routes()) {
                if (matching.contains(route.rule())) {
                    found.add(new Found(route.rule(), false));
                } else if (matchesSomeValues(route, method, template)) {
                    found.add(new Found(route.rule(), true));
                }
            }
        }
        return found;
    }

    /**
     * The pattern /reports/pdf limits a part of /reports/{type}, unless it has a handler of its own. The same goes for a
     * pattern with a regular expression.
     */
    private boolean matchesSomeValues(Route route, String method, String template) {
        RequestPaths paths = pathsOf(template);
        return route.paths().stream().anyMatch(pattern -> {
            List<RoutePattern> widened = List.of(widen(pattern, template), widen(pattern, servletPath + template));
            return new PathSelector(
                                    widened,
                                    route.selector().excluded(),
                                    route.selector().methods())
                            .matches(method, paths)
                    && handlers.paths().noneMatch(path -> pathsOf(path).matchesAny(List.of(pattern)));
        });
    }

    /** Puts a wildcard in each segment in which the template has a variable. */
    private static RoutePattern widen(RoutePattern pattern, String template) {
        String[] segments = pattern.parsed().getPatternString().split("/", -1);
        String[] templateSegments = template.split("/", -1);
        for (int i = 0; i < Math.min(segments.length, templateSegments.length); i++) {
            if (templateSegments[i].contains("{") && Stream.of("**", "{*").noneMatch(segments[i]::startsWith)) {
                segments[i] = "*";
            }
        }
        PathPatternParser parser = new PathPatternParser();
        parser.setCaseSensitive(!pattern.ignoreCase());
        return RoutePattern.parse(String.join("/", segments), parser);
    }

    private RequestPaths pathsOf(String template) {
        // A handler's regular expression may contain a percent sign, which is no escape.
        return RequestPaths.of(PathContainer.parsePath(template.replace("%", "%25")), servletPath + template);
    }

    /** A rule that applies. It is partial if that depends on the values of the path variables. */
    public record Found(Rule rule, boolean partial) {}
}
