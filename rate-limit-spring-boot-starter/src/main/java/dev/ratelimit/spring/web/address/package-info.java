/** Internal: finds the client's address behind proxies. */
@NullMarked
package dev.ratelimit.spring.web.address;

import org.jspecify.annotations.NullMarked;
