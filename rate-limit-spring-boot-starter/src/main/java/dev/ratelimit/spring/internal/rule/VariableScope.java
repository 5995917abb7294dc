package dev.ratelimit.spring.internal.rule;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;

/**
 * The variables that an expression may use.
 *
 * @param types each variable's type. It is null for a policy without paths, whose variables depend on the method.
 * @param result the declared type of a method's {@code result}
 * @param advice the fix that is suggested for an unknown variable
 */
public record VariableScope(@Nullable Map<String, Class<?>> types, ResolvableType result, String advice) {

    public static final VariableScope UNKNOWN = new VariableScope(null, "");
    public static final VariableScope NONE = new VariableScope(Map.of(), "Use no variable here");

    public VariableScope(@Nullable Map<String, Class<?>> types, String advice) {
        this(types, ResolvableType.NONE, advice);
    }
}
