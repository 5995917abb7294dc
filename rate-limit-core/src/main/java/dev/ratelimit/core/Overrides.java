package dev.ratelimit.core;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The overrides that are in force for a policy.
 *
 * @param all the override for all keys, or null if there is none
 * @param allExpiresAt when that override ends, or null if there is none
 * @param keys how many keys have an override of their own
 */
public record Overrides(@Nullable Quota all, @Nullable Instant allExpiresAt, int keys) {}
