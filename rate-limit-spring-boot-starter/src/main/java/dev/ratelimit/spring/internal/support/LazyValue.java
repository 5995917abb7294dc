package dev.ratelimit.spring.internal.support;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A value that is looked up on first use. Threads that get there together each look it up, since with Spring's
 * {@code SingletonSupplier} an event loop would wait for another.
 */
public final class LazyValue<T> implements Supplier<T> {

    private final Supplier<T> lookUp;
    private volatile @Nullable T value;

    private LazyValue(Supplier<T> lookUp) {
        this.lookUp = lookUp;
    }

    public static <T> Supplier<T> of(Supplier<T> lookUp) {
        return new LazyValue<>(lookUp);
    }

    @Override
    public T get() {
        T known = value;
        if (known == null) {
            known = lookUp.get();
            value = known;
        }
        return known;
    }
}
