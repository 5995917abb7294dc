/** The entries of {@code rate-limit.load-shedding}: finding those that guard a request, and waiting for a place in each. */
@NullMarked
package dev.ratelimit.spring.internal.shedding;

import org.jspecify.annotations.NullMarked;
