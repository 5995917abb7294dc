package dev.ratelimit.spring.internal.rule;

import org.jspecify.annotations.Nullable;

/** The values of {@code #name}: a method's arguments, or a path's variables. */
@FunctionalInterface
public interface Variables {

    Variables NONE = (rule, name) -> null;

    @Nullable
    Object get(Rule rule, String name);

    /** Path variables are text, which the handler may go on to convert. */
    default boolean arePathVariables() {
        return false;
    }
}
