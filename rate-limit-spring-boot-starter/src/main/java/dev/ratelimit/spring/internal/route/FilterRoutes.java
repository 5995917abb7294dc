package dev.ratelimit.spring.internal.route;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.expression.VariableScope;
import dev.ratelimit.spring.internal.properties.PolicyProperties;
import dev.ratelimit.spring.internal.rule.ConfiguredPolicy;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.springframework.web.util.pattern.PatternParseException;

/** Turns the policies with paths into routes, and assigns each to the filter before or after authentication. */
public final class FilterRoutes {

    public static final int SECURITY_FILTER_ORDER = -100;
    private static final List<String> METHODS = List.of(
            "GET",
            "HEAD",
            "POST",
            "PUT",
            "PATCH",
            "DELETE",
            "OPTIONS",
            "TRACE",
            "CONNECT",
            "QUERY",
            "PROPFIND",
            "PROPPATCH",
            "MKCOL",
            "COPY",
            "MOVE",
            "LOCK",
            "UNLOCK",
            "REPORT",
            "SEARCH");

    public final boolean twoFilters;
    public final int firstOrder;
    public final int afterAuthenticationOrder;

    private final boolean secured;
    private final Function<String, RoutePattern> parser;

    public FilterRoutes(Settings settings, Function<String, RoutePattern> parser, boolean secured, int security) {
        this.secured = secured;
        this.parser = parser;

        Integer stated = settings.properties.filterOrder();
        twoFilters = secured || stated != null;
        afterAuthenticationOrder = requireNonNullElse(stated, security + 1);
        firstOrder = twoFilters
                ? Math.max(Math.min(security, afterAuthenticationOrder), Integer.MIN_VALUE + 1) - 1
                : afterAuthenticationOrder;
    }

    public PathRoutes.Table table(Settings settings, RuleFactory rules) {
        List<Route> first = new ArrayList<>();
        List<Route> afterAuthentication = new ArrayList<>();
        settings.policiesOf(PathKind.class).forEach(configured -> {
            Route route = route(configured, rules);
            (!twoFilters || isBeforeAuthentication(configured, route.rule()) ? first : afterAuthentication).add(route);
        });

        return new PathRoutes.Table(new RouteIndex(first), new RouteIndex(afterAuthentication));
    }

    private Route route(ConfiguredPolicy configured, RuleFactory rules) {
        PolicyProperties properties = configured.properties();
        List<String> paths = requireNonNull(properties.paths());
        PathSelector selector = selector(configured.location(), paths, properties.excludePaths(), properties.methods());
        Rule rule = configured.toRule(rules, VariableScope.ofPaths(paths));
        if (rule.usesResult()) {
            throw new InvalidRateLimitConfigurationException(
                    configured.location(),
                    "an expression uses result, which only a method has, but this policy has paths",
                    "Have the handler set a request attribute and read it with attribute('name'), or use @RateLimited");
        }
        return new Route(rule, selector);
    }

    public PathSelector selector(String location, List<String> paths, List<String> excluded, List<String> methods) {
        return new PathSelector(
                patterns(location + ".paths", paths),
                patterns(location + ".exclude-paths", excluded),
                methods.stream()
                        .map(method -> method(location + ".methods", method))
                        .collect(Collectors.toSet()));
    }

    /** Stops the start if the policy would have no effect on its side of Spring Security. */
    private boolean isBeforeAuthentication(ConfiguredPolicy configured, Rule rule) {
        Boolean stated = configured.properties().beforeAuthentication();
        String choice = "After Spring Security, a policy knows the user but never sees wrong passwords or form logins."
                + " Before it, a policy sees every request but does not know the user";
        if (secured && configured.properties().key() == null) {
            throw new InvalidRateLimitConfigurationException(
                    configured.location() + ".key",
                    "it must be stated, because Spring Security is active. " + choice,
                    "Set key to client (after) or to ip (before)");
        }
        if (secured && stated == null && rule.keyKind() == Rule.KeyKind.EXPRESSION && !rule.keyUsesUser()) {
            throw new InvalidRateLimitConfigurationException(
                    configured.location() + ".before-authentication",
                    "it must be stated for the key '" + configured.properties().key()
                            + "', because Spring Security is active. " + choice,
                    "Set it to true or false");
        }
        boolean before = requireNonNullElse(stated, rule.keyKind() == Rule.KeyKind.IP);
        if (before && rule.usesUser()) {
            throw new InvalidRateLimitConfigurationException(
                    configured.location() + ".before-authentication",
                    "it is true" + (stated == null ? " for key ip" : "")
                            + ", but the policy's key, plan or an expression needs the user, who is not known yet",
                    "Set before-authentication to false, or do without the user");
        }
        return before;
    }

    private List<RoutePattern> patterns(String location, List<String> texts) {
        return texts.stream()
                .map(String::strip)
                .map(text -> {
                    if (text.isEmpty() || text.contains(" /") || text.contains(",/") || text.contains("://")) {
                        throw new InvalidRateLimitConfigurationException(
                                location,
                                "'" + text + "' is not one path",
                                "Write each like /api/**, in a list or with commas between");
                    }
                    try {
                        return parser.apply(text);
                    } catch (PatternParseException e) {
                        throw new InvalidRateLimitConfigurationException(
                                location,
                                "'" + text + "' is not a path pattern (" + e.getMessage() + ")",
                                "Write it like /api/** or /items/{id}");
                    }
                })
                .toList();
    }

    private static String method(String location, String text) {
        String method = text.strip().toUpperCase(Locale.ROOT);
        if (!METHODS.contains(method)) {
            throw new InvalidRateLimitConfigurationException(
                    location, "'" + text + "' is not an HTTP method", "Write it like GET, POST");
        }
        return method;
    }
}
