/** The meters and the actuator endpoint. */
@NullMarked
package dev.ratelimit.spring.internal.actuate;

import org.jspecify.annotations.NullMarked;
