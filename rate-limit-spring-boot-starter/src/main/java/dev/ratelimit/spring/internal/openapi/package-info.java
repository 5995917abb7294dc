/** Adds the limits, their headers and the 429 to the OpenAPI document that springdoc builds. */
@NullMarked
package dev.ratelimit.spring.internal.openapi;

import org.jspecify.annotations.NullMarked;
