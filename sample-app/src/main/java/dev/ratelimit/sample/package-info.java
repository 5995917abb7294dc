/** A small API, limited as an application would do it. */
@NullMarked
package dev.ratelimit.sample;

import org.jspecify.annotations.NullMarked;
