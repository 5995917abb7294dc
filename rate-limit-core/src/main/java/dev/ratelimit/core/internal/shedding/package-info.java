/** Finding how many requests can usefully run at once, and sharing those places fairly. It has no clock or thread. */
@NullMarked
package dev.ratelimit.core.internal.shedding;

import org.jspecify.annotations.NullMarked;
