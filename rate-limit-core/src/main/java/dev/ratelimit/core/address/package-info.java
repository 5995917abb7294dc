/** Internal: IP addresses as clients are counted by them. */
@NullMarked
package dev.ratelimit.core.address;

import org.jspecify.annotations.NullMarked;
