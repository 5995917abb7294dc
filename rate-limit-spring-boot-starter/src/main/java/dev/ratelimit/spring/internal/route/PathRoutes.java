package dev.ratelimit.spring.internal.route;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.rule.Rule;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Holds the routes of both stages, and finds the rules for a request. */
public final class PathRoutes {

    private final HealthPaths health;
    private final Refreshable<Table> tables;

    public PathRoutes(Refreshable<Table> tables, HealthPaths health) {
        this.health = health;
        this.tables = tables;
    }

    HealthPaths health() {
        return health;
    }

    Table current() {
        return tables.current();
    }

    /** Returns null if no route of the stage matches. */
    public @Nullable Match match(Stage stage, RoutedRequest request) {
        Table table = tables.at(request.pin());
        RouteIndex routes = stage == Stage.FIRST ? table.first() : table.afterAuthentication();
        if (routes.isEmpty() || isFreePreflight(request)) {
            return null;
        }
        RequestPaths paths = request.paths();
        List<Rule> rules = routes.matching(request.method(), paths);
        if (rules.isEmpty()) {
            return null;
        }
        if (health.contains(paths) && mayBeProbe(stage, request)) {
            rules = routes.naming(health, rules, paths);
        }
        return new Match(request.uncharged(rules), routes, paths);
    }

    /** Whether a request is a health probe or a browser's preflight. */
    public boolean isProbeOrPreflight(RoutedRequest request) {
        return switch (request.method()) {
            case "GET", "HEAD" -> health.contains(request.paths());
            case "POST" -> HealthPaths.isOfGrpc(request.paths());
            default -> isFreePreflight(request);
        };
    }

    /** The first of a policy's paths that matches a request, if any does. */
    public @Nullable String patternOf(String policy, RoutedRequest request) {
        Table table = tables.at(request.pin());
        RequestPaths paths = request.paths();
        return Stream.concat(table.first().routes().stream(), table.afterAuthentication().routes().stream())
                .filter(route -> route.rule().policy().name().equals(policy))
                .flatMap(route -> route.paths().stream())
                .filter(pattern -> paths.matchesAny(List.of(pattern)))
                .map(pattern -> pattern.parsed().getPatternString())
                .findFirst()
                .orElse(null);
    }

    /** A browser's preflight has no credentials and no body. One that has either could be doing real work. */
    private static boolean isFreePreflight(RoutedRequest request) {
        return request.method().equals("OPTIONS")
                && Stream.of("Origin", "Access-Control-Request-Method").allMatch(name -> request.header(name) != null)
                && requireNonNullElse(request.header("Content-Length"), "0").equals("0")
                && Stream.of("Authorization", "Cookie", "Transfer-Encoding")
                        .allMatch(name -> request.header(name) == null);
    }

    /** Spring Security checks credentials on any path, so a request with unchecked ones could be guessing a password. */
    private static boolean mayBeProbe(Stage stage, RoutedRequest request) {
        return (request.method().equals("GET") || request.method().equals("HEAD"))
                && (request.header("Authorization") == null
                        || stage == Stage.AFTER_AUTHENTICATION
                        || request.principal() != null);
    }

    /** The routes of one configuration. */
    public record Table(RouteIndex first, RouteIndex afterAuthentication) {}

    /** The rules whose routes match a request, and its path variables. */
    public record Match(List<Rule> rules, RouteIndex routes, RequestPaths paths) implements Variables {
        @Override
        public @Nullable Object get(String policy, String name) {
            return routes.variable(policy, name, paths);
        }

        @Override
        public boolean arePathVariables() {
            return true;
        }
    }
}
