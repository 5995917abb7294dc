package dev.ratelimit.core.internal.directive;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.directive.Directive.Kind;
import dev.ratelimit.core.internal.support.HashedKey;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The directives of one policy. Reading takes no lock, and only the {@link DirectiveTable} writes. */
public final class PolicyDirectives {

    private final Map<Kind, Map<HashedKey, Directive>> byKind = new EnumMap<>(Kind.class);

    /** A field of its own, since every decision reads it. */
    private volatile int size;

    PolicyDirectives() {
        Stream.of(Kind.values()).forEach(kind -> byKind.put(kind, new ConcurrentHashMap<>()));
    }

    public boolean isEmpty() {
        return size == 0;
    }

    /** Whether any directive is for a single key. If none is, a key need not be hashed to look it up. */
    public boolean namesKeys() {
        return size > of(Kind.OVERRIDE_ALL).size();
    }

    public InForce inForce(HashedKey key, long now) {
        if (isEmpty()) {
            return InForce.NOTHING;
        }
        Directive override = find(Kind.OVERRIDE, key, now);
        Directive forAll = find(Kind.OVERRIDE_ALL, Directive.NO_KEY, now);
        return new InForce(
                override == null ? null : override.quota(),
                forAll == null ? null : forAll.quota(),
                endOf(Kind.BLOCK, key, now),
                endOf(Kind.BAN, key, now),
                endOf(Kind.SHADOW_BAN, key, now));
    }

    private long endOf(Kind kind, HashedKey key, long now) {
        Directive directive = find(kind, key, now);
        return directive == null ? 0 : directive.expiresAt();
    }

    public @Nullable Directive find(Kind kind, HashedKey key, long now) {
        Directive directive = of(kind).get(key);
        return directive != null && directive.expiresAt() > now ? directive : null;
    }

    public int count(Kind kind, long now) {
        return (int) of(kind).values().stream()
                .filter(directive -> directive.expiresAt() > now)
                .count();
    }

    Map<HashedKey, Directive> of(Kind kind) {
        return requireNonNull(byKind.get(kind));
    }

    void updateSize() {
        size = byKind.values().stream().mapToInt(Map::size).sum();
    }
}
