package dev.ratelimit.core;

import org.jspecify.annotations.Nullable;

/** Reads a customer's own limit from the application's data. A policy opts in with {@link Policy.Builder#quotaResolver}. */
@FunctionalInterface
public interface QuotaResolver {

    /**
     * Finds the quota of a key. It may block, since it runs on a thread of its own. Its answers are cached.
     *
     * @param policy the name of the policy
     * @param key the key as {@link Keys} spells it
     * @return the quota, or null if the caller's plan or the policy's own limit applies
     */
    @Nullable
    Quota resolve(String policy, String key);
}
