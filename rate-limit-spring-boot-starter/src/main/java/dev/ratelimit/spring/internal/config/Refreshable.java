package dev.ratelimit.spring.internal.config;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Something that is made from the configuration, and is made again when the configuration is refreshed. */
public interface Refreshable<T> {

    /** The value in the version of the configuration that a request keeps to, or in the current one if there is no pin. */
    T at(@Nullable VersionPin pin);

    default T current() {
        return at(null);
    }

    /** Applies a function now, and to each later version before that takes effect. If it throws, that version is rejected. */
    <U> Refreshable<U> derive(Function<T, U> derivation);
}
