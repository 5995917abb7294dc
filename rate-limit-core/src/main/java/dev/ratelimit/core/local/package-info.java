/** Internal: the store that keeps counters in this process, within a fixed amount of memory. */
@NullMarked
package dev.ratelimit.core.local;

import org.jspecify.annotations.NullMarked;
