package dev.ratelimit.spring.internal.config;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The policies that one version of the configuration declares, in properties or in annotations, and their limiters. */
public final class DeclaredPolicies {

    private final RateLimiters limiters;
    private final RateLimiters target;
    private final Map<String, Declaration> previous;
    private final Map<String, Declaration> declared = new ConcurrentHashMap<>();

    public DeclaredPolicies(RateLimiters limiters) {
        this(limiters, limiters, Map.of());
    }

    private DeclaredPolicies(RateLimiters limiters, RateLimiters target, Map<String, Declaration> previous) {
        this.limiters = limiters;
        this.target = target;
        this.previous = previous;
    }

    /** Starts the next version. Its new and changed policies go to the target, which for a trial is a throwaway. */
    public DeclaredPolicies next(RateLimiters target) {
        return new DeclaredPolicies(limiters, target, Map.copyOf(declared));
    }

    /**
     * A policy whose settings are as before is left alone, so that it keeps what code has changed with {@code update}.
     *
     * @param settings a value that is equal for as long as the policy is
     * @param annotation identifies the annotation that declares it, if one does
     */
    public void declare(Policy policy, boolean enabled, Object settings, @Nullable Object annotation) {
        Declaration before = previous.get(policy.name());
        RateLimiter limiter = before != null && before.settings().equals(settings)
                ? before.limiter()
                : target.replace(policy, enabled);
        declared.put(policy.name(), new Declaration(limiter, settings, annotation));
    }

    /** Whether this version declares the policy, or code has added it. */
    public boolean exists(String name) {
        return declared.containsKey(name)
                || (!previous.containsKey(name)
                        && limiters.policies().stream()
                                .anyMatch(policy -> policy.name().equals(name)));
    }

    public @Nullable Object annotationOf(String name) {
        Declaration declaration = declared.get(name);
        return declaration == null ? null : declaration.annotation();
    }

    public RateLimiter limiter(String name) {
        Declaration declaration = declared.get(name);
        return declaration != null ? declaration.limiter() : limiters.get(name);
    }

    /** Removes the policies that only the previous version declared. */
    public void removeDropped() {
        previous.keySet().stream().filter(name -> !declared.containsKey(name)).forEach(target::remove);
    }

    private record Declaration(
            RateLimiter limiter, Object settings, @Nullable Object annotation) {}
}
