/** Finds the caller of a method that handles a WebSocket message. */
@NullMarked
package dev.ratelimit.spring.internal.websocket;

import org.jspecify.annotations.NullMarked;
