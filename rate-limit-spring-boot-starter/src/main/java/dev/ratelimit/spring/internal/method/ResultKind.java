package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.lang.reflect.Method;
import org.springframework.core.KotlinDetector;
import org.springframework.core.MethodParameter;
import org.springframework.util.ClassUtils;

/** How a method delivers its result. Types go by name, as their libraries are optional. */
enum ResultKind {
    /** It returns a value or a future, and runs when it is called. */
    PLAIN,
    /** It returns a {@code Mono}, or is a suspending function, which Spring's proxies present as one. */
    MONO,
    /** It returns a {@code Flux} or a {@code Publisher}, or is a suspending function that returns a stream. */
    FLUX,
    /** It returns a Kotlin {@code Flow}. */
    FLOW;

    private static final boolean HAS_REACTOR = ClassUtils.isPresent("reactor.core.publisher.Mono", null);
    private static final boolean HAS_COROUTINES = ClassUtils.isPresent("kotlinx.coroutines.reactor.MonoKt", null);

    static ResultKind declaredBy(Method method) {
        return switch (new MethodParameter(method, -1).getParameterType().getName()) {
            case "reactor.core.publisher.Mono" -> MONO;
            case "reactor.core.publisher.Flux", "org.reactivestreams.Publisher" -> HAS_REACTOR ? FLUX : PLAIN;
            case "kotlinx.coroutines.flow.Flow" -> FLOW;
            default -> PLAIN;
        };
    }

    static ResultKind of(Method method, String location) {
        ResultKind declared = declaredBy(method);
        boolean suspending = KotlinDetector.isSuspendingFunction(method);
        if ((suspending || declared == FLOW) && !HAS_COROUTINES) {
            throw new InvalidRateLimitConfigurationException(
                    "@RateLimited on " + location,
                    "Spring needs kotlinx-coroutines-reactor to intercept coroutines",
                    "Add the dependency org.jetbrains.kotlinx:kotlinx-coroutines-reactor");
        }
        return !suspending ? declared : declared == FLUX || declared == FLOW ? FLUX : MONO;
    }
}
