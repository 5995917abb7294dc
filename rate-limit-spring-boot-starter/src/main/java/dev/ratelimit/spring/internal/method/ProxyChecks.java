package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.ClassUtils;

/** Checks that a proxy can intercept the limited methods, since otherwise they would silently be unlimited. */
final class ProxyChecks {

    private ProxyChecks() {}

    static void check(Method method, Class<?> type, boolean subclassed) {
        int modifiers = method.getModifiers();
        boolean overridden = subclassed && !isGenerated(type);
        if (Modifier.isPrivate(modifiers)
                || Modifier.isStatic(modifiers)
                || (overridden && Modifier.isFinal(modifiers))) {
            String what = Modifier.toString(modifiers & (Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL));
            throw invalid(method, type, "it is " + what, "Remove '" + what + "', and call it from another bean");
        }
        if (overridden && Modifier.isFinal(type.getModifiers())) {
            throw invalid(method, type, "its class is final", "Remove 'final' from the class");
        }
        if (!subclassed && !isOnInterface(method, type)) {
            throw invalid(
                    method,
                    type,
                    "the bean is proxied by its interfaces, and none declares it",
                    "Declare it in an interface, or set spring.aop.proxy-target-class to true");
        }
    }

    static boolean isOnInterface(Method method, Class<?> type) {
        return ClassUtils.getAllInterfacesForClassAsSet(type).stream()
                .flatMap(declarer -> Stream.of(declarer.getMethods()))
                .anyMatch(declared ->
                        AopUtils.getMostSpecificMethod(declared, type).equals(method));
    }

    static InvalidRateLimitConfigurationException notProxied(Method method, Class<?> type) {
        return invalid(
                method,
                type,
                "its bean was made before the proxies, or registered ready-made",
                "Inject it lazily into whichever post-processor needs it, or declare it with @Bean");
    }

    static boolean isGenerated(Class<?> type) {
        return Proxy.isProxyClass(type) || ClassUtils.isLambdaClass(type);
    }

    static String locationOf(Method method, Class<?> type) {
        return Stream.of(method.getParameterTypes())
                .map(Class::getSimpleName)
                .collect(Collectors.joining(", ", ClassUtils.getShortName(type) + "." + method.getName() + "(", ")"));
    }

    private static InvalidRateLimitConfigurationException invalid(
            Method method, Class<?> type, String reason, String fix) {
        return new InvalidRateLimitConfigurationException(
                "@RateLimited on " + locationOf(method, type),
                "Spring cannot intercept the method, because " + reason,
                fix);
    }
}
