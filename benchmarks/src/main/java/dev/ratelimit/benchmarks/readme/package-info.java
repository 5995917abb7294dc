/** The README's application. It has a package of its own, because it scans that. */
@NullMarked
package dev.ratelimit.benchmarks.readme;

import org.jspecify.annotations.NullMarked;
