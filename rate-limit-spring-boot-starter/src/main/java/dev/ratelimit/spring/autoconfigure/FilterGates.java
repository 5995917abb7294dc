package dev.ratelimit.spring.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.rule.Mistake;
import dev.ratelimit.spring.rule.Rule;
import dev.ratelimit.spring.rule.Rules;
import dev.ratelimit.spring.rule.Scope;
import dev.ratelimit.spring.web.Glob;
import dev.ratelimit.spring.web.Route;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.core.env.Environment;
import org.springframework.web.util.pattern.PathPatternParser;
import org.springframework.web.util.pattern.PatternParseException;

/** Divides the policies with paths between the gates before and after authentication. */
final class FilterGates {

    private static final int SECURITY_FILTER_ORDER = -100;
    private static final Pattern PATH_VARIABLE = Pattern.compile("\\{\\*?([\\w-]+)");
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

    final List<Route> first = new ArrayList<>();
    final List<Route> afterAuthentication = new ArrayList<>();
    final int firstOrder;
    final int afterAuthenticationOrder;

    private final boolean secured;
    private final PathPatternParser parser;

    FilterGates(Settings settings, Rules rules, PathPatternParser parser, boolean secured, Environment environment) {
        this.secured = secured;
        this.parser = parser;
        int security = environment.getProperty("spring.security.filter.order", Integer.class, SECURITY_FILTER_ORDER);
        Integer stated = settings.properties.filterOrder();
        boolean twoGates = secured || stated != null;
        afterAuthenticationOrder = requireNonNullElse(stated, security + 1);
        firstOrder = twoGates
                ? Math.max(Math.min(security, afterAuthenticationOrder), Integer.MIN_VALUE + 1) - 1
                : afterAuthenticationOrder;
        settings.pathPolicies().forEach(configured -> {
            Route route = route(configured, rules);
            (!twoGates || isBeforeAuthentication(configured, route.rule()) ? first : afterAuthentication).add(route);
        });
    }

    private Route route(ConfiguredPolicy configured, Rules rules) {
        PolicyProperties properties = configured.properties();
        List<Glob> paths = patterns(configured.place() + ".paths", requireNonNull(properties.paths()));
        String name = configured.policy().name();
        return new Route(
                rules.rule(name, name, configured.terms(), scopeOf(paths)),
                paths,
                patterns(configured.place() + ".exclude-paths", properties.excludePaths()),
                properties.methods().stream()
                        .map(method -> method(configured.place() + ".methods", method))
                        .collect(Collectors.toSet()));
    }

    /** Stops the start wherever the wrong side would leave a policy silently without effect. */
    private boolean isBeforeAuthentication(ConfiguredPolicy configured, Rule rule) {
        Boolean stated = configured.properties().beforeAuthentication();
        String choice = "After Spring Security a policy counts per user, but never sees wrong passwords or form logins;"
                + " before it, a policy sees every request, but no user";
        if (secured && configured.properties().key() == null) {
            throw new Mistake(
                    configured.place() + ".key",
                    "it must be stated, because Spring Security is active. " + choice,
                    "Set key to client (after) or to ip (before)");
        }
        if (secured && stated == null && rule.keyKind() == Rule.KeyKind.EXPRESSION && !rule.keyUsesUser()) {
            throw new Mistake(
                    configured.place() + ".before-authentication",
                    "it must be stated for the key '" + configured.properties().key()
                            + "', because Spring Security is active. " + choice,
                    "Set it to true or false");
        }
        boolean before = requireNonNullElse(stated, rule.keyKind() == Rule.KeyKind.IP);
        if (before && rule.usesUser()) {
            throw new Mistake(
                    configured.place() + ".before-authentication",
                    "it is true" + (stated == null ? " for key ip" : "")
                            + ", but the policy's key, plan or an expression needs the user, who is not known yet",
                    "Set before-authentication to false, or do without the user");
        }
        return before;
    }

    private List<Glob> patterns(String place, List<String> texts) {
        return texts.stream()
                .map(String::strip)
                .map(text -> {
                    if (text.isEmpty() || text.contains(" /") || text.contains(",/") || text.contains("://")) {
                        throw new Mistake(
                                place,
                                "'" + text + "' is not one path",
                                "Write each like /api/**, in a list or with commas between");
                    }
                    try {
                        return Glob.parse(text, parser);
                    } catch (PatternParseException e) {
                        throw new Mistake(
                                place,
                                "'" + text + "' is not a path pattern (" + e.getMessage() + ")",
                                "Write it like /api/** or /items/{id}");
                    }
                })
                .toList();
    }

    private static String method(String place, String text) {
        String method = text.strip().toUpperCase(Locale.ROOT);
        if (!METHODS.contains(method)) {
            throw new Mistake(place, "'" + text + "' is not an HTTP method", "Write it like GET, POST");
        }
        return method;
    }

    /** The variables that every one of the paths has. */
    private static Scope scopeOf(List<Glob> paths) {
        Map<String, Class<?>> types = new TreeMap<>();
        variablesOf(paths.get(0)).forEach(name -> types.put(name, String.class));
        paths.forEach(path -> types.keySet().retainAll(variablesOf(path)));
        return new Scope(
                types,
                "Use a variable that each of the paths has, as /{name}; they share "
                        + (types.isEmpty() ? "none" : types.keySet()));
    }

    private static List<String> variablesOf(Glob path) {
        return PATH_VARIABLE
                .matcher(path.rest())
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
