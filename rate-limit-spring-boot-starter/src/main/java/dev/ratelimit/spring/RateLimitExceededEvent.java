package dev.ratelimit.spring;

import dev.ratelimit.core.Decision;

/**
 * Tells that a key is being refused. It is published for the key's first refusal in a minute, and when its ban starts.
 * Listeners run on a background thread, so they can neither delay nor change a response.
 *
 * @param decision the refusal, with its policy and its key
 * @param banned whether a ban has just started. The decision's {@code retryAfter} is then the ban's duration.
 */
public record RateLimitExceededEvent(Decision decision, boolean banned) {}
