/** The Redis backend: batching, the wire format, the key format and the Lua scripts. */
@NullMarked
package dev.ratelimit.core.internal.redis;

import org.jspecify.annotations.NullMarked;
