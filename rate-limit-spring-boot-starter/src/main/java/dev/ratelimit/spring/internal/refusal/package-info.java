/** Recognises a refusal that has been wrapped, and keeps track of who is being refused. */
@NullMarked
package dev.ratelimit.spring.internal.refusal;

import org.jspecify.annotations.NullMarked;
