/** Internal: reaches Redis through the application's connection factory. */
@NullMarked
package dev.ratelimit.spring.redis;

import org.jspecify.annotations.NullMarked;
