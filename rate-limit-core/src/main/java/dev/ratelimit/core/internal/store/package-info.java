/** The store interface, the local store, and the bounded cache of counters that both stores use. */
@NullMarked
package dev.ratelimit.core.internal.store;

import org.jspecify.annotations.NullMarked;
