/** The WebFlux filter, and what else is particular to the reactive web stack. */
@NullMarked
package dev.ratelimit.spring.internal.reactive;

import org.jspecify.annotations.NullMarked;
