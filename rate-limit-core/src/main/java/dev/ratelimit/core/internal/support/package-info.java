/** Addresses, digests, log throttling and threads. */
@NullMarked
package dev.ratelimit.core.internal.support;

import org.jspecify.annotations.NullMarked;
