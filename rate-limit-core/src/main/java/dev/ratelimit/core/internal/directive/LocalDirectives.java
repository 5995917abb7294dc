package dev.ratelimit.core.internal.directive;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The directives of a store that no other instance shares. */
public record LocalDirectives(DirectiveTable table) implements Directives {

    @Override
    public CompletableFuture<?> write(List<Directive> directives) {
        for (Directive directive : directives) {
            if (!table.offer(directive)) {
                return failedFuture(directive.id().kind().tooMany());
            }
        }
        return completedFuture(null);
    }

    @Override
    public boolean announce(Directive directive) {
        return table.offer(directive);
    }
}
