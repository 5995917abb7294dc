/** Rules and their expressions, and how they are evaluated for one call. No web type appears here. */
@NullMarked
package dev.ratelimit.spring.internal.rule;

import org.jspecify.annotations.NullMarked;
