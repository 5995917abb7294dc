/** Internal: what the Java API asks of a store. */
@NullMarked
package dev.ratelimit.core.store;

import org.jspecify.annotations.NullMarked;
