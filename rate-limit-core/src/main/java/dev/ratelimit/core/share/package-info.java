/** Internal: deciding against counters that all instances share, and without them while they are far or gone. */
@NullMarked
package dev.ratelimit.core.share;

import org.jspecify.annotations.NullMarked;
