/** The advisor that applies {@code @RateLimited}. */
@NullMarked
package dev.ratelimit.spring.internal.method;

import org.jspecify.annotations.NullMarked;
