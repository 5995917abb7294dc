package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.internal.support.KeyDigest;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.rule.Durations;
import dev.ratelimit.spring.internal.rule.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.rule.PeriodSettings;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleDefinition;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import dev.ratelimit.spring.internal.rule.Setting;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.MethodClassKey;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.util.ClassUtils;

/** Turns the annotations of each method into rules, once. */
public final class MethodRules {

    private final RateLimiters limiters;
    private final RuleFactory rules;
    private final Algorithm defaultAlgorithm;
    private final Set<String> pathPolicies;
    private final Map<MethodClassKey, LimitedMethod> methods = new ConcurrentHashMap<>();
    /** The annotation that each inline policy came from. */
    private final Map<String, Object> origins = new HashMap<>();

    private volatile boolean anyServiceUsesCaller;

    public MethodRules(RateLimiters limiters, RuleFactory rules, Algorithm defaultAlgorithm, Set<String> pathPolicies) {
        this.limiters = limiters;
        this.rules = rules;
        this.defaultAlgorithm = defaultAlgorithm;
        this.pathPolicies = pathPolicies;
    }

    LimitedMethod of(Method method, Class<?> type) {
        MethodClassKey key = new MethodClassKey(method, type);
        LimitedMethod known = methods.get(key);
        return known != null ? known : resolve(key, method, ClassUtils.getUserClass(type));
    }

    /** Whether a method other than a handler has a rule that reads the user or the request. */
    boolean anyServiceUsesCaller() {
        return anyServiceUsesCaller;
    }

    /** The methods that each policy is on. */
    public Map<String, Set<String>> methodsByPolicy() {
        Map<String, Set<String>> places = new HashMap<>();
        for (LimitedMethod method : methods.values()) {
            method.rules()
                    .forEach(rule -> places.computeIfAbsent(rule.policy().name(), name -> new TreeSet<>())
                            .add(method.location()));
        }
        return places;
    }

    public boolean limitsAnyListener() {
        return methods.values().stream()
                .anyMatch(method -> method.listener() && !method.rules().isEmpty());
    }

    /** Whether such a method is reactive, and so may be subscribed to on a thread other than its caller's. */
    public boolean anyReactiveServiceUsesCaller() {
        return methods.values().stream()
                .anyMatch(method -> !method.handler() && method.kind() != ResultKind.PLAIN && method.usesCaller());
    }

    private synchronized LimitedMethod resolve(MethodClassKey key, Method called, Class<?> type) {
        // A generated class has a new name in each process, and its methods have no parameter names.
        boolean generated = ProxyChecks.isGenerated(type);
        Method specific = AopUtils.getMostSpecificMethod(called, type);
        Method method = generated ? ClassUtils.getInterfaceMethodIfPossible(specific, type) : specific;
        Class<?> owner = generated ? method.getDeclaringClass() : type;
        String location = ProxyChecks.locationOf(method, owner);
        boolean handler = AnnotationFinder.isHandler(method, type);
        MethodParameters parameters = MethodParameters.of(method);
        List<Rule> made = new ArrayList<>();
        for (MergedAnnotation<RateLimited> merged : AnnotationFinder.governing(called, type)) {
            RateLimited annotation = merged.synthesize();
            String at = "@RateLimited on " + location;
            Policy policy = annotation.value().isEmpty()
                    ? inlinePolicy(
                            at,
                            annotation,
                            generatedName(method, owner, made.size()),
                            List.of(String.valueOf(merged.getSource()), made.size()))
                    : namedPolicy(at, annotation);
            RuleDefinition definition = rules.definitionOf(policy.name())
                    .overriddenBy(
                            text(at + ", key", annotation.key()),
                            text(at + ", cost", annotation.cost()),
                            text(at + ", when", annotation.when()),
                            text(at + ", refundWhen", annotation.refundWhen()),
                            text(at + ", actualCost", annotation.actualCost()));
            if (!handler && definition.key() == null) {
                throw new InvalidRateLimitConfigurationException(
                        at,
                        "no key is stated, and this is not a controller's handler method",
                        "State key = \"global\" to limit all calls together, or \"client\" to limit each user's");
            }
            boolean unnamed = annotation.value().isEmpty() && annotation.name().isEmpty();
            Rule rule = rules.create(
                    policy.name(), unnamed ? policy.rate() : policy.name(), definition, parameters.scope(location));
            EntryPoints.rejectKafkaErrorHandler(method, type, at);
            if (rule.keyNeedsCaller()) {
                EntryPoints.requireCaller(method, at);
            }
            if (!handler && rule.usesCaller()) {
                anyServiceUsesCaller = true;
            }
            made.add(rule);
        }
        LimitedMethod limited = new LimitedMethod(
                location,
                List.copyOf(made),
                parameters.indexes(),
                handler,
                EntryPoints.isListener(method),
                made.isEmpty() ? ResultKind.PLAIN : ResultKind.of(called, location));
        methods.put(key, limited);
        return limited;
    }

    private Policy namedPolicy(String at, RateLimited annotation) {
        String name = annotation.value();
        if (annotation.limit() != 0
                || annotation.burst() != 0
                || annotation.algorithm().length > 0
                || !(annotation.period()
                                + annotation.zone()
                                + annotation.anchor()
                                + annotation.maxWait()
                                + annotation.name())
                        .isEmpty()) {
            throw new InvalidRateLimitConfigurationException(
                    at,
                    "it names the policy '" + name + "' and also states a limit of its own",
                    "Keep either the policy, or limit, period, zone, anchor, algorithm, burst, maxWait and name");
        }
        if (pathPolicies.contains(name)) {
            throw new InvalidRateLimitConfigurationException(
                    at, "the policy '" + name + "' has paths, so the filter applies it", "Name a policy without paths");
        }
        if (rules.definitionOf(name).failedLogins()) {
            throw new InvalidRateLimitConfigurationException(
                    at,
                    "the policy '" + name + "' counts failed logins, which needs no annotation",
                    "Remove the annotation");
        }
        if (!exists(name) || origins.containsKey(name)) {
            throw new InvalidRateLimitConfigurationException(
                    at, "there is no policy '" + name + "'", "Correct the name, or define rate-limit.policies." + name);
        }
        return limiters.get(name).policy();
    }

    private Policy inlinePolicy(String at, RateLimited annotation, String generatedName, Object origin) {
        Algorithm stated =
                annotation.algorithm().length == 0 ? null : annotation.algorithm()[0];
        boolean lacksAmount = requireNonNullElse(stated, defaultAlgorithm) == Algorithm.CONCURRENCY
                ? annotation.limit() == 0
                : annotation.period().isEmpty();
        if (lacksAmount || annotation.algorithm().length > 1) {
            throw new InvalidRateLimitConfigurationException(
                    at,
                    "it needs a policy's name, or else a limit, a period and at most one algorithm",
                    "Write it like @RateLimited(limit = 5, period = \"1m\")");
        }
        String name = annotation.name().isEmpty() ? generatedName : annotation.name();
        Policy.Builder builder = Policy.builder(name).limit(annotation.limit());
        new PeriodSettings(
                        at + ", ", orNull(annotation.period()), orNull(annotation.zone()), orNull(annotation.anchor()))
                .applyTo(builder, stated, defaultAlgorithm);
        if (annotation.burst() != 0) {
            builder.burst(annotation.burst());
        }
        if (!annotation.maxWait().isEmpty()) {
            builder.maxWait(Durations.parse(at + ", maxWait", annotation.maxWait()));
        }
        Policy policy = RuleFactory.buildPolicy(at, builder);
        if (!exists(name)) {
            origins.put(name, origin);
            limiters.update(policy);
        } else if (!annotation.name().isEmpty() && !origin.equals(origins.get(name))) {
            throw new InvalidRateLimitConfigurationException(
                    at,
                    "the name '" + name + "' is taken",
                    "Choose another; or, to share a budget, define rate-limit.policies." + name + " and name that");
        }
        return policy;
    }

    private boolean exists(String name) {
        return limiters.policies().stream().anyMatch(policy -> policy.name().equals(name));
    }

    /** A name that is readable in metrics and the same on every instance. It is in Redis keys, so it must not change. */
    private static String generatedName(Method method, Class<?> owner, int position) {
        String parameters =
                Stream.of(method.getParameterTypes()).map(Class::getName).collect(Collectors.joining(","));
        byte[] digest = KeyDigest.of(owner.getName() + "#" + method.getName() + "(" + parameters + ")" + position);
        String words = (owner.getSimpleName() + "-" + method.getName())
                .replaceAll("(?<=[a-z])(?=[A-Z])", "-")
                .toLowerCase(Locale.ROOT);
        return ("method-" + words).replaceAll("[^a-z0-9]+", "-") + "-"
                + HexFormat.of().formatHex(digest, 0, 4);
    }

    private static @Nullable Setting text(String location, String value) {
        return Setting.of(location, orNull(value));
    }

    private static @Nullable String orNull(String attribute) {
        return attribute.isEmpty() ? null : attribute;
    }
}
