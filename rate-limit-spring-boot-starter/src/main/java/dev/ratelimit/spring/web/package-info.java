/** Internal: the servlet filter, the headers and the refusal. */
@NullMarked
package dev.ratelimit.spring.web;

import org.jspecify.annotations.NullMarked;
