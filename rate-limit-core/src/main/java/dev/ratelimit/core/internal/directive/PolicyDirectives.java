package dev.ratelimit.core.internal.directive;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.directive.Directive.Kind;
import dev.ratelimit.core.internal.support.HashedKey;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The directives of one policy. Reading takes no lock, and only the {@link DirectiveTable} writes. */
public final class PolicyDirectives {

    private final Map<Kind, Map<HashedKey, Directive>> byKind = new EnumMap<>(Kind.class);

    /** These are fields of their own, since decisions read them. */
    private volatile int size;

    private volatile boolean namesKeys;
    private volatile long version;

    PolicyDirectives() {
        Stream.of(Kind.values()).forEach(kind -> byKind.put(kind, new ConcurrentHashMap<>()));
    }

    /** It changes after every directive, so what was worked out before can be known to be current. */
    public long version() {
        return version;
    }

    public boolean isEmpty() {
        return size == 0;
    }

    /** Whether any directive is for a single key. If none is, a key need not be hashed to look it up. */
    public boolean namesKeys() {
        return namesKeys;
    }

    public InForce inForce(HashedKey key, long now) {
        if (isEmpty()) {
            return InForce.NOTHING;
        }
        Directive override = find(Kind.OVERRIDE, key, now);
        Directive forAll = find(Kind.OVERRIDE_ALL, Directive.NO_KEY, now);
        Directive block = find(Kind.BLOCK, key, now);
        Directive ban = find(Kind.BAN, key, now);
        Directive shadowBan = find(Kind.SHADOW_BAN, key, now);
        long changesAt = Stream.of(override, forAll, block, ban, shadowBan)
                .filter(Objects::nonNull)
                .mapToLong(Directive::expiresAt)
                .min()
                .orElse(Long.MAX_VALUE);
        return changesAt == Long.MAX_VALUE
                ? InForce.NOTHING
                : new InForce(
                        override == null ? null : override.quota(),
                        forAll == null ? null : forAll.quota(),
                        endOf(block),
                        endOf(ban),
                        endOf(shadowBan),
                        changesAt);
    }

    private static long endOf(@Nullable Directive directive) {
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

    synchronized void changed() {
        size = byKind.values().stream().mapToInt(Map::size).sum();
        namesKeys = size > of(Kind.OVERRIDE_ALL).size();
        version = version + 1;
    }
}
