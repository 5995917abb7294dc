package dev.ratelimit.spring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.support.Lists;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** The routes of one filter, indexed by the literal start of their paths, so that a request is tested against few. */
public final class RouteIndex {

    private final Map<String, Route> byPolicy = new LinkedHashMap<>();
    private final Node root = new Node();
    private final Node all = new Node();

    public RouteIndex(List<Route> routes) {
        for (Route route : routes) {
            byPolicy.put(route.rule().policy().name(), route);
            all.add(route);
            route.paths().forEach(pattern -> nodeOf(pattern).addEverywhereBelow(route));
        }
    }

    Collection<Route> routes() {
        return byPolicy.values();
    }

    boolean isEmpty() {
        return byPolicy.isEmpty();
    }

    /** The rules whose routes match a request, in the order of the configuration. */
    List<Rule> matching(String method, RequestPaths paths) {
        String plain = paths.plainPath();
        Node node = plain == null ? all : deepestNode(plain);
        List<Route> matching =
                Lists.filter(node.routes, route -> route.selector().matches(method, paths));
        return matching.size() == node.routes.size()
                ? node.rules
                : matching.stream().map(Route::rule).toList();
    }

    /** Keeps the rules that match a health probe by naming its path, and not just by a wildcard. */
    List<Rule> naming(HealthPaths health, List<Rule> rules, RequestPaths paths) {
        return rules.stream()
                .filter(rule -> paths.matchesAny(patternsOf(rule.policy().name()).stream()
                        .filter(health::areNamedBy)
                        .toList()))
                .toList();
    }

    @Nullable
    String variable(String policy, String name, RequestPaths paths) {
        return paths.variable(patternsOf(policy), name);
    }

    private List<RoutePattern> patternsOf(String policy) {
        return requireNonNull(byPolicy.get(policy)).paths();
    }

    private Node deepestNode(String path) {
        Node node = root;
        for (int slash = 0; slash >= 0 && slash < path.length() && !node.children.isEmpty(); ) {
            int next = path.indexOf('/', slash + 1);
            Node child = node.children.get(fold(path.substring(slash + 1, next < 0 ? path.length() : next)));
            if (child == null) {
                break;
            }
            node = child;
            slash = next;
        }
        return node;
    }

    private Node nodeOf(RoutePattern pattern) {
        Node node = root;
        for (String segment : StringUtils.tokenizeToStringArray(pattern.start(), "/", false, true)) {
            node = node.child(fold(segment));
        }
        return node;
    }

    /** The application may have Spring MVC ignore case. */
    private static String fold(String segment) {
        return segment.toLowerCase(Locale.ROOT);
    }

    /** Holds the routes of its own prefix and of every shorter one. */
    private static final class Node {

        final Map<String, Node> children = new HashMap<>();
        final List<Route> routes = new ArrayList<>();
        final List<Rule> rules = new ArrayList<>();

        Node child(String segment) {
            return children.computeIfAbsent(segment, absent -> {
                Node child = new Node();
                routes.forEach(child::add);
                return child;
            });
        }

        void add(Route route) {
            routes.add(route);
            rules.add(route.rule());
        }

        void addEverywhereBelow(Route route) {
            if (!routes.contains(route)) {
                add(route);
            }
            children.values().forEach(child -> child.addEverywhereBelow(route));
        }
    }
}
