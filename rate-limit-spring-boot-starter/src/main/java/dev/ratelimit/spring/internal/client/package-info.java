/** Applies policies to the calls that this application makes. */
@NullMarked
package dev.ratelimit.spring.internal.client;

import org.jspecify.annotations.NullMarked;
