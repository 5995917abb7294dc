/** Internal: the shared counters in Redis, with their scripts, their key format and the batching of calls. */
@NullMarked
package dev.ratelimit.core.redis;

import org.jspecify.annotations.NullMarked;
