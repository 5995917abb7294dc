/** The state of a counter and the arithmetic of each algorithm, with no clock, lock or I/O. */
@NullMarked
package dev.ratelimit.core.internal.algorithm;

import org.jspecify.annotations.NullMarked;
