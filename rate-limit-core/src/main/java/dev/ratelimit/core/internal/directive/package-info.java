/** Overrides, blocks and the other instructions that all instances follow. */
@NullMarked
package dev.ratelimit.core.internal.directive;

import org.jspecify.annotations.NullMarked;
