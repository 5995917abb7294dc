package dev.ratelimit.core;

/** Where the limit of a decision came from. */
public enum QuotaSource {
    /** An override for the key, or one for all keys that lowered the limit or switched it off. */
    OVERRIDE,
    /** The policy's {@link QuotaResolver}. */
    RESOLVER,
    /** The caller's plan. */
    PLAN,
    /** The policy's own limit. */
    POLICY
}
