package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotation;
import org.springframework.core.annotation.MergedAnnotationPredicates;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.core.io.support.SpringFactoriesLoader;
import org.springframework.stereotype.Controller;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Finds the {@link RateLimited} annotations that govern a method of a bean's class. */
final class AnnotationFinder {

    /** By name, since an application may have no web libraries. */
    private static final List<String> MAPPINGS = List.of(
            "org.springframework.web.bind.annotation.RequestMapping",
            "org.springframework.web.service.annotation.HttpExchange");

    private static final List<HandlerMethods> KINDS =
            SpringFactoriesLoader.loadFactories(HandlerMethods.class, HandlerMethods.class.getClassLoader());

    private AnnotationFinder() {}

    static List<MergedAnnotation<RateLimited>> governing(Method method, Class<?> type) {
        Method specific = AopUtils.getMostSpecificMethod(method, type);
        List<MergedAnnotation<RateLimited>> own = nearest(specific);
        if (own.isEmpty() && specific.getDeclaringClass() != type) {
            // An inherited method may implement an interface that its own class does not know.
            own = nearest(ClassUtils.getInterfaceMethodIfPossible(specific, type));
        }
        return own.isEmpty() && takesClassDefault(specific, type) ? nearest(type) : own;
    }

    /** The methods of a class that are limited. */
    static List<Method> limitedMethods(Class<?> type) {
        if (!occursIn(type)) {
            return List.of();
        }
        List<Method> limited = Stream.of(
                        ReflectionUtils.getUniqueDeclaredMethods(type, ReflectionUtils.USER_DECLARED_METHODS))
                .filter(method -> !governing(method, type).isEmpty())
                .toList();
        if (limited.isEmpty() && !nearest(type).isEmpty()) {
            throw new InvalidRateLimitConfigurationException(
                    "@RateLimited on " + ClassUtils.getShortName(type),
                    "the class has no " + (isHandlerClass(type) ? "request handler" : "public") + " method to limit",
                    "Put the annotation on the methods themselves");
        }
        return limited;
    }

    /** Whether the annotation is anywhere in a class's hierarchy. Every bean is asked, and this is far quicker than a search. */
    private static boolean occursIn(@Nullable Class<?> type) {
        return type != null
                && AnnotationUtils.isCandidateClass(type, RateLimited.class)
                && (isOn(type)
                        || Stream.of(ReflectionUtils.getDeclaredMethods(type)).anyMatch(AnnotationFinder::isOn)
                        || Stream.of(type.getInterfaces()).anyMatch(AnnotationFinder::occursIn)
                        || occursIn(type.getSuperclass()));
    }

    private static boolean isOn(AnnotatedElement element) {
        return element.getDeclaredAnnotations().length > 0
                && MergedAnnotations.from(element).isPresent(RateLimited.class);
    }

    static boolean isHandler(Method method, Class<?> type) {
        MergedAnnotations annotations = MergedAnnotations.from(method, SearchStrategy.TYPE_HIERARCHY);
        return isController(type) && MAPPINGS.stream().anyMatch(annotations::isPresent);
    }

    /** The kind of call, other than a web request, that a method handles. */
    static @Nullable HandlerMethods kindOf(Method method, Class<?> type) {
        return KINDS.stream()
                .filter(kind -> kind.isHandler(method, type))
                .findFirst()
                .orElse(null);
    }

    private static boolean isHandlerClass(Class<?> type) {
        return isController(type) || KINDS.stream().anyMatch(kind -> kind.isHandlerClass(type));
    }

    private static boolean isController(Class<?> type) {
        return AnnotatedElementUtils.hasAnnotation(type, Controller.class);
    }

    private static boolean takesClassDefault(Method method, Class<?> type) {
        if (isHandler(method, type) || kindOf(method, type) != null) {
            return true;
        }
        int modifiers = method.getModifiers();
        return !isHandlerClass(type)
                && Modifier.isPublic(modifiers)
                && !Modifier.isStatic(modifiers)
                && !ReflectionUtils.isObjectMethod(method)
                && !isSpringCallback(method, type);
    }

    /** Whether one of Spring's own interfaces declares the method, as with {@code Lifecycle.start}. */
    private static boolean isSpringCallback(Method method, Class<?> type) {
        String declarer = ClassUtils.getInterfaceMethodIfPossible(method, type)
                .getDeclaringClass()
                .getName();
        return Stream.of("aop.", "beans.", "context.", "core.")
                .anyMatch(module -> declarer.startsWith("org.springframework." + module));
    }

    /** The annotations that are nearest in the hierarchy. Those on an override replace the inherited ones. */
    private static List<MergedAnnotation<RateLimited>> nearest(AnnotatedElement element) {
        return MergedAnnotations.from(element, SearchStrategy.TYPE_HIERARCHY).stream(RateLimited.class)
                .filter(MergedAnnotationPredicates.firstRunOf(MergedAnnotation::getAggregateIndex))
                .toList();
    }
}
