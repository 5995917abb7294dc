/** Routes, header values, the problem body and the proxy chain. No servlet or reactive type appears here. */
@NullMarked
package dev.ratelimit.spring.internal.http;

import org.jspecify.annotations.NullMarked;
