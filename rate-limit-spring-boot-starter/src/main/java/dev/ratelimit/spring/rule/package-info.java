/** Internal: a policy with its key, cost and conditions, and the gate that applies several at once. */
@NullMarked
package dev.ratelimit.spring.rule;

import org.jspecify.annotations.NullMarked;
