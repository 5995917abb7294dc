package dev.ratelimit.spring.internal.method;

import dev.ratelimit.spring.internal.rule.InvalidRateLimitConfigurationException;
import java.lang.reflect.Method;
import java.util.List;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.ClassUtils;

/** Recognises the methods that Spring calls outside any request. Annotations go by name, as their libraries are optional. */
final class EntryPoints {

    private static final List<String> SCHEDULED = List.of(Scheduled.class.getName());

    private EntryPoints() {}

    /** Stops the start if the method can never have a caller. */
    static void requireCaller(Method method, String location) {
        MergedAnnotations annotations = MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY);
        for (String annotation : SCHEDULED) {
            if (annotations.isPresent(annotation)) {
                throw new InvalidRateLimitConfigurationException(
                        location,
                        "its key needs the caller, but a @" + ClassUtils.getShortName(annotation)
                                + " method has no caller",
                        "State key = \"global\", or an expression over the method's arguments");
            }
        }
    }
}
