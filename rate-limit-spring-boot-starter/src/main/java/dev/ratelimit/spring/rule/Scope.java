package dev.ratelimit.spring.rule;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The variables that an expression may use where it stands.
 *
 * @param types each variable's type; null where they are not known yet, as in a policy that a method may name
 * @param advice what to do about an unknown variable
 */
public record Scope(@Nullable Map<String, Class<?>> types, String advice) {

    public static final Scope UNKNOWN = new Scope(null, "");
    public static final Scope NONE = new Scope(Map.of(), "Use no variable here");
}
