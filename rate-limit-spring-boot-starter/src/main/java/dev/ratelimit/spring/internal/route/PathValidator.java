package dev.ratelimit.spring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.settings.Settings;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.http.server.PathContainer;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.util.pattern.PathPatternParser;

/** Stops the start if a path is a valid pattern, but was evidently meant otherwise and would match no request. */
public record PathValidator(
        LiveConfiguration configuration,
        Environment environment,
        String contextPathProperty,
        Supplier<List<String>> handlerPaths)
        implements SmartInitializingSingleton {

    private static final boolean IS_GATEWAY = Stream.of(
                    "org.springframework.cloud.gateway.route.RouteLocator",
                    "org.springframework.cloud.gateway.server.mvc.handler.ProxyExchange")
            .anyMatch(name -> ClassUtils.isPresent(name, null));

    private static final Pattern VARIABLE = Pattern.compile("\\{(?:[^{}]|\\{[^{}]*})*}");
    private static final Pattern REGULAR_EXPRESSION =
            Pattern.compile("^\\^|\\$$|[\\[\\\\|]|\\.\\+|\\(\\.\\*|(^|/)\\.\\*");
    private static final Pattern FOREIGN_VARIABLE = Pattern.compile("(?<=/)(?::(\\w+)|<(\\w+)>)");
    private static final Pattern QUERY = Pattern.compile("\\?\\w+=.*");

    @Override
    public void afterSingletonsInstantiated() {
        configuration.check(this::check);
    }

    private void check(Settings settings) {
        List<String> handlers = handlerPaths.get();
        settings.policiesOf(PathKind.class)
                .forEach(policy -> check(
                        policy.location(),
                        requireNonNull(policy.properties().paths()),
                        policy.properties().excludePaths(),
                        handlers));
        settings.shedding.forEach(entry -> check(
                entry.location(), entry.properties().paths(), entry.properties().excludePaths(), handlers));
    }

    private void check(String location, List<String> paths, List<String> excluded, List<String> handlers) {
        for (String path : paths) {
            checkSpelling(location + ".paths", path.strip(), handlers);
            checkPort(location + ".paths", path.strip(), handlers);
        }
        for (String path : excluded) {
            checkSpelling(location + ".exclude-paths", path.strip(), handlers);
        }
    }

    private void checkSpelling(String location, String path, List<String> handlers) {
        String fixedText = VARIABLE.matcher(path).replaceAll("x");
        if (handlers.stream().anyMatch(handler -> matchesHandler(path, handler))) {
            return;
        }
        // /logo.* may well mean files. It is a regular expression if handlers lie below that name.
        boolean endsInDotStar = path.endsWith(".*") && anyBelow(handlers, path.substring(0, path.length() - 2));
        if (endsInDotStar || REGULAR_EXPRESSION.matcher(fixedText).find()) {
            throw invalid(location, path, "is a regular expression, not a path pattern", asPattern(path));
        }
        if (FOREIGN_VARIABLE.matcher(fixedText).find()) {
            throw invalid(
                    location,
                    path,
                    "has a variable without braces",
                    FOREIGN_VARIABLE.matcher(path).replaceAll("{$1$2}"));
        }
        if (QUERY.matcher(fixedText).find()) {
            throw invalid(
                    location,
                    path,
                    "has a query, which only a when expression can test",
                    QUERY.matcher(path).replaceAll(""));
        }
        String contextPath = basePath(contextPathProperty, "");
        if (isBelow(path, contextPath) && !mayBeServed(handlers, contextPath)) {
            String within = absolute(path).substring(contextPath.length());
            throw invalid(location, path, "begins with the context path", within.isEmpty() ? "/" : within);
        }
    }

    private void checkPort(String location, String path, List<String> handlers) {
        Binder binder = Binder.get(environment);
        int port = binder.bind("management.server.port", Integer.class).orElse(-1);
        boolean separate = port == 0
                || (port > 0
                        && port != binder.bind("server.port", Integer.class).orElse(8080));
        String actuator = basePath("management.endpoints.web.base-path", "/actuator");
        for (String base : List.of(actuator, basePath("management.server.base-path", "") + actuator)) {
            if (separate && isBelow(path, base) && !mayBeServed(handlers, base)) {
                throw new InvalidRateLimitConfigurationException(
                        location,
                        "'" + path + "' is on the management port, where the filter does not run",
                        "Remove that path, or remove management.server.port");
            }
        }
    }

    /** The handler's pattern is read as a plain path, so that /x/:id does not count as matching /x/{id}. */
    private static boolean matchesHandler(String path, String handler) {
        return PathPatternParser.defaultInstance
                .parse(absolute(path))
                .matches(PathContainer.parsePath(absolute(handler)));
    }

    private static String asPattern(String regex) {
        String pattern = absolute(
                regex.replaceAll("^\\^|\\$$", "").replaceFirst("(\\(/\\.[*+]\\)\\??|/?\\(?\\.[*+]\\)?)$", "/**"));
        return pattern.replaceAll("\\[\\^/]", "[]").replaceAll("[^/]*(?:[\\[\\\\|]|\\.[*+])[^/]*", "*");
    }

    private String basePath(String property, String otherwise) {
        String path = Binder.get(environment).bind(property, String.class).orElse(otherwise);
        return StringUtils.trimTrailingCharacter(path.strip(), '/');
    }

    /** A gateway's routes are not handlers, and may be added at any time. */
    private static boolean mayBeServed(List<String> handlers, String base) {
        return IS_GATEWAY || anyBelow(handlers, base);
    }

    private static boolean anyBelow(List<String> handlers, String base) {
        return handlers.stream().anyMatch(handler -> isBelow(handler, base));
    }

    private static boolean isBelow(String path, String base) {
        return !base.isEmpty() && (absolute(path) + "/").startsWith(absolute(base) + "/");
    }

    private static String absolute(String path) {
        return path.startsWith("/") ? path : "/" + path;
    }

    private static InvalidRateLimitConfigurationException invalid(
            String location, String path, String problem, String pattern) {
        return new InvalidRateLimitConfigurationException(
                location, "'" + path + "' " + problem + ", and matches no handler", "Write " + pattern + " instead");
    }
}
