package dev.ratelimit.spring.internal.rule;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Policy;
import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.expression.Variables;
import dev.ratelimit.spring.internal.properties.PolicyProperties;
import dev.ratelimit.spring.internal.properties.RateLimitProperties;
import dev.ratelimit.spring.internal.properties.SheddingProperties;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A kind of call that a policy can select, such as requests by their paths. Each kind is a bean, and says here what is
 * particular to it. It must load without the library that it joins, so that its checks can say that the library is missing.
 */
public interface CallKind {

    /** The kind of a policy that selects nothing, and so applies where an annotation or code names it. */
    CallKind NAMED = new CallKind() {
        @Override
        public String property() {
            return "";
        }

        @Override
        public boolean selects(PolicyProperties policy) {
            return false;
        }

        @Override
        public String describe(PolicyProperties policy) {
            return "";
        }

        @Override
        public boolean allowsAnnotations() {
            return true;
        }
    };

    /** The name of the property that selects this kind. */
    String property();

    /** Whether a policy has that property. */
    boolean selects(PolicyProperties policy);

    /** Says which calls a policy applies to, for the list in the log. */
    String describe(PolicyProperties policy);

    /** The key of a policy that states none, or null for {@code client}. */
    default @Nullable String defaultKey() {
        return null;
    }

    /** The cost of a policy that states none, or null for 1. */
    default @Nullable String defaultCost(Algorithm algorithm) {
        return null;
    }

    /** The key of a call whose key expression gives nothing, or null to count it by its caller. */
    default @Nullable String fallbackKey(String policy, Variables variables) {
        return null;
    }

    /** The names that expressions can read besides the usual ones. A call's {@link Variables} give their values. */
    default Set<String> expressionNames() {
        return Set.of();
    }

    /** Whether {@code rate-limit.exempt} applies. */
    default boolean allowsExemption() {
        return true;
    }

    /** Whether an annotation may name such a policy too. */
    default boolean allowsAnnotations() {
        return false;
    }

    /** Whether the application makes these calls itself, so that a refusal is not its client's fault. */
    default boolean isOutbound() {
        return false;
    }

    /** Whether its hooks are installed only at a start with such a policy, so that a refresh cannot add the first. */
    default boolean needsRestart() {
        return false;
    }

    /** Sets defaults of this kind, which a policy's own settings then replace. */
    default void prepare(Policy.Builder policy) {}

    /** Throws an {@link InvalidRateLimitConfigurationException} if a policy of this kind is wrong. */
    default void check(ConfiguredPolicy policy, RateLimitProperties global) {}

    /** The same, for what shows only once its expressions are parsed. */
    default void check(Rule rule) {}

    /** The same for a load shedder, which may guard calls of this kind. */
    default void check(String location, SheddingProperties entry) {}

    /** The same for a policy of another kind, which must not have this kind's other properties. */
    default void checkOther(String location, PolicyProperties policy) {}
}
