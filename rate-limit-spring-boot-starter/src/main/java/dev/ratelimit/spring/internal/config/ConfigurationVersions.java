package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The configuration, with everything that is derived from it. A version is a map that holds the value of each
 * {@link Refreshable}. A refresh fills a new map and then swaps it in, so all values change at once or none does.
 */
public final class ConfigurationVersions<C> implements Refreshable<C> {

    /** In the order of their creation, so each comes after its source. */
    private final List<Derived<?, ?>> derived = new ArrayList<>();

    private volatile Map<Refreshable<?>, Object> current;

    public ConfigurationVersions(C first) {
        current = versionOf(first);
    }

    /**
     * Makes a new configuration the current one.
     *
     * @param trial makes a copy whose derivations have no effect. If one of them throws, nothing has changed.
     */
    public synchronized void replace(Supplier<C> trial, Supplier<C> next) {
        versionOf(trial.get());
        current = versionOf(next.get());
    }

    @Override
    public C at(@Nullable VersionPin pin) {
        return valueAt(this, pin);
    }

    @Override
    public <U> Refreshable<U> derive(Function<C, U> derivation) {
        return add(new Derived<>(this, derivation));
    }

    private synchronized <U> Refreshable<U> add(Derived<?, U> value) {
        value.addTo(current);
        derived.add(value);
        return value;
    }

    private Map<Refreshable<?>, Object> versionOf(C configuration) {
        Map<Refreshable<?>, Object> version = new ConcurrentHashMap<>();
        version.put(this, configuration);
        for (int i = 0; i < derived.size(); i++) { // a derivation that creates a bean may add to the list
            derived.get(i).addTo(version);
        }
        return version;
    }

    private <T> T valueAt(Refreshable<T> key, @Nullable VersionPin pin) {
        T value = valueIn(pin == null ? current : pin.orPin(current), key);
        return value != null ? value : requireNonNull(valueIn(current, key)); // it was first derived after that version
    }

    @SuppressWarnings("unchecked") // only a value of its own type is ever stored under a key
    private static <T> @Nullable T valueIn(Map<Refreshable<?>, Object> version, Refreshable<T> key) {
        return (T) version.get(key);
    }

    private final class Derived<S, T> implements Refreshable<T> {

        private final Refreshable<S> source;
        private final Function<S, T> derivation;

        Derived(Refreshable<S> source, Function<S, T> derivation) {
            this.source = source;
            this.derivation = derivation;
        }

        void addTo(Map<Refreshable<?>, Object> version) {
            version.put(this, derivation.apply(requireNonNull(valueIn(version, source))));
        }

        @Override
        public T at(@Nullable VersionPin pin) {
            return valueAt(this, pin);
        }

        @Override
        public <U> Refreshable<U> derive(Function<T, U> next) {
            return add(new Derived<>(this, next));
        }
    }
}
