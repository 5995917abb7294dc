/** Runs the core's scripts through the application's Lettuce or Jedis set-up. */
@NullMarked
package dev.ratelimit.spring.internal.redis;

import org.jspecify.annotations.NullMarked;
