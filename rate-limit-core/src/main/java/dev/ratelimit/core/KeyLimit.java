package dev.ratelimit.core;

/**
 * What applies to one key under one plan. It is one flat object, because each further one would cost a wait for memory.
 *
 * @param own the limit without the override for all keys
 * @param refusedUntil when the key's block or ban ends, or 0
 * @param isKnown false if the quota resolver has never answered for the key
 * @param isFallback whether the quota resolver's latest call failed
 * @param version the version of the policy's directives that this was worked out from
 * @param changesAt when the first of the key's directives expires
 * @param refreshAt when the quota resolver is to be asked again
 */
record KeyLimit(
        PolicyLimits planned,
        String key,
        PolicyLimits own,
        PolicyLimits applied,
        long refusedUntil,
        boolean isKnown,
        boolean isFallback,
        long version,
        long changesAt,
        long refreshAt) {

    /** Whether a counter decides, under a limit that is known. */
    boolean isCounted() {
        return isKnown && refusedUntil == 0 && applied.policy.limit() > 0 && !applied.policy.unlimited();
    }

    /** Whether a refusal is the client's own doing, and so counts toward a ban. */
    boolean isBannable() {
        return applied == own && !isFallback && applied.policy.ban().isPresent();
    }
}
