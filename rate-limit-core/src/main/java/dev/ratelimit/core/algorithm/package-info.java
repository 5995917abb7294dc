/** Internal: the arithmetic of the five algorithms, with no clock, lock or I/O. Times are in microseconds. */
@NullMarked
package dev.ratelimit.core.algorithm;

import org.jspecify.annotations.NullMarked;
