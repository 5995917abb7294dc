/** Small helpers that know nothing of rate limits. */
@NullMarked
package dev.ratelimit.spring.internal.support;

import org.jspecify.annotations.NullMarked;
