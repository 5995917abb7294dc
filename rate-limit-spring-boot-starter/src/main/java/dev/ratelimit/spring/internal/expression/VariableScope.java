package dev.ratelimit.spring.internal.expression;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;

/**
 * The variables that an expression may use.
 *
 * @param types each variable's type. It is null for a policy without paths, whose variables depend on the method.
 * @param result the declared type of a method's {@code result}
 * @param advice the fix that is suggested for an unknown variable
 * @param names the variables that are written without {@code #}, because the kind of call provides them
 */
public record VariableScope(
        @Nullable Map<String, Class<?>> types, ResolvableType result, String advice, Set<String> names) {

    public static final VariableScope UNKNOWN = new VariableScope(null, "");
    public static final VariableScope NONE = new VariableScope(Map.of(), "Use no variable here");

    private static final Pattern PATH_VARIABLE = Pattern.compile("\\{\\*?([\\w-]+)");

    public VariableScope(@Nullable Map<String, Class<?>> types, String advice) {
        this(types, ResolvableType.NONE, advice, Set.of());
    }

    /** The variables that every one of the path patterns has. */
    public static VariableScope ofPaths(List<String> paths) {
        Map<String, Class<?>> types = new TreeMap<>();
        variablesOf(paths.get(0)).forEach(name -> types.put(name, String.class));
        paths.forEach(path -> types.keySet().retainAll(variablesOf(path)));
        return new VariableScope(
                types,
                "Use a variable that each of the paths has, as /{name}; they share "
                        + (types.isEmpty() ? "none" : types.keySet()));
    }

    private static List<String> variablesOf(String path) {
        return PATH_VARIABLE
                .matcher(path)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    public VariableScope withNames(Set<String> provided) {
        return new VariableScope(types, result, advice, provided);
    }
}
