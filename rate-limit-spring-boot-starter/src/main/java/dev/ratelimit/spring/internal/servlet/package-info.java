/** The filter, the 429 response, CORS, and what is particular to each servlet container. */
@NullMarked
package dev.ratelimit.spring.internal.servlet;

import org.jspecify.annotations.NullMarked;
