package dev.ratelimit.core.internal.directive;

import dev.ratelimit.core.RateLimiterUnavailableException;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Gives directives to all the instances that share a store. */
public interface Directives {

    /** What this instance knows. */
    DirectiveTable table();

    /**
     * Gives directives, all or none. The future fails with {@link RateLimiterUnavailableException} if they cannot be
     * shared, and with {@link IllegalStateException} if there is no room for them.
     */
    CompletableFuture<?> write(List<Directive> directives);

    /** Follows a directive at once, and shares it as soon as that is possible. It returns false if there is no room for it. */
    boolean announce(Directive directive);

    default long now() {
        return table().now();
    }
}
