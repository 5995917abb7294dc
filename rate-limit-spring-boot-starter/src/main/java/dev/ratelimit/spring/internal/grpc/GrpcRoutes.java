package dev.ratelimit.spring.internal.grpc;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.expression.VariableScope;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.settings.Settings;
import dev.ratelimit.spring.internal.support.Lists;
import io.grpc.MethodDescriptor;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The policies with {@code grpc} in one version of the configuration, by the methods that they apply to. */
final class GrpcRoutes {

    private final List<Route> routes;

    /** It is bounded, because only the server's own methods are intercepted. */
    private final Map<String, Selection> selections = new ConcurrentHashMap<>();

    GrpcRoutes(Settings settings, RuleFactory rules) {
        routes = settings.policiesOf(GrpcKind.class)
                .map(policy -> new Route(
                        MethodPattern.allOf(policy),
                        policy.properties().perMessage(),
                        policy.toRule(rules, VariableScope.NONE)))
                .toList();
    }

    /** Stops the start if a name is misspelt, since its policy would silently limit nothing. */
    static void check(Settings settings, Set<String> served) {
        settings.policiesOf(GrpcKind.class)
                .forEach(policy -> check(
                        policy.location(), requireNonNull(policy.properties().grpc()), served));
        settings.shedding.forEach(
                entry -> check(entry.location(), entry.properties().grpc(), served));
    }

    private static void check(String location, List<String> names, Set<String> served) {
        for (MethodPattern pattern : MethodPattern.allOf(location, names)) {
            if (!served.isEmpty() && served.stream().noneMatch(pattern::matches)) {
                throw new InvalidRateLimitConfigurationException(
                        location + ".grpc",
                        "'" + pattern.text() + "' matches no method of this server",
                        "Choose among " + String.join(", ", served));
            }
        }
    }

    Selection of(MethodDescriptor<?, ?> method) {
        Selection known = selections.get(method.getFullMethodName());
        return known != null ? known : selections.computeIfAbsent(method.getFullMethodName(), name -> select(method));
    }

    /** A call that has only one message is decided once, with all its policies together. */
    private Selection select(MethodDescriptor<?, ?> method) {
        Map<Boolean, List<Rule>> perMessage = routes.stream()
                .filter(route -> Lists.any(route.patterns(), pattern -> pattern.matches(method.getFullMethodName())))
                .collect(Collectors.partitioningBy(
                        route -> route.perMessage() && !method.getType().clientSendsOneMessage(),
                        Collectors.mapping(Route::rule, Collectors.toList())));
        return new Selection(requireNonNull(perMessage.get(false)), requireNonNull(perMessage.get(true)));
    }

    record Selection(List<Rule> ofCall, List<Rule> ofMessages) {}

    private record Route(List<MethodPattern> patterns, boolean perMessage, Rule rule) {}
}
