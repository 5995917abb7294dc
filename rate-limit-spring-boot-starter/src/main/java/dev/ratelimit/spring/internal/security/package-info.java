/** The integration with Spring Security. */
@NullMarked
package dev.ratelimit.spring.internal.security;

import org.jspecify.annotations.NullMarked;
