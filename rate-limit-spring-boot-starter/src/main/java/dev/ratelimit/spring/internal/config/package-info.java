/** Reads the text of settings, and keeps the versions of the configuration that a refresh swaps. */
@NullMarked
package dev.ratelimit.spring.internal.config;

import org.jspecify.annotations.NullMarked;
