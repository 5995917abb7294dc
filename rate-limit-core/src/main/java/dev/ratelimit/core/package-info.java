/**
 * The Java API: build {@link dev.ratelimit.core.RateLimiters} from policies and ask a
 * {@link dev.ratelimit.core.RateLimiter} for decisions. The packages below this one are internal.
 */
@NullMarked
package dev.ratelimit.core;

import org.jspecify.annotations.NullMarked;
