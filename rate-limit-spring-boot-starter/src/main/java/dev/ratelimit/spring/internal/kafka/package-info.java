/** Keeps a Kafka consumer polling while its listener waits. */
@NullMarked
package dev.ratelimit.spring.internal.kafka;

import org.jspecify.annotations.NullMarked;
