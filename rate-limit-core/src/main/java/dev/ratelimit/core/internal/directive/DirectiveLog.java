package dev.ratelimit.core.internal.directive;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Where instances exchange directives. It holds the directives in force, and a log of the latest changes. Each change has
 * a version, which is higher than any before it. No method blocks.
 */
public interface DirectiveLog {

    /** How many changes the log keeps. */
    int MAX_CHANGES = 20_000;

    /** The version of the latest change, or 0 if there is none. */
    CompletableFuture<Long> latest();

    /** All the changes from a version on, oldest first, including the one with that version if it is still there. */
    CompletableFuture<List<Change>> changesFrom(long version);

    /** The directives in force, and perhaps some that have expired. */
    CompletableFuture<List<Directive>> all();

    /**
     * Writes directives, unless the log's clock has passed the deadline. A block never replaces a longer one.
     *
     * @param restoring whether an override that is already there wins
     * @return for each directive, the version of its change, or {@link #UNCHANGED} or {@link #FULL}
     */
    CompletableFuture<List<Long>> write(List<Directive> directives, boolean restoring, long deadline);

    long UNCHANGED = 0;
    long FULL = -1;

    /** The directive is null if it is of a kind that only a later release knows. */
    record Change(long version, @Nullable Directive directive) {}
}
