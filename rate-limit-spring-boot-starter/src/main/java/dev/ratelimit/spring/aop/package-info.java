/** Internal: finds {@code @RateLimited} and intercepts the calls. */
@NullMarked
package dev.ratelimit.spring.aop;

import org.jspecify.annotations.NullMarked;
