/** All that an application imports from the starter. The packages below this one are internal. */
@NullMarked
package dev.ratelimit.spring;

import org.jspecify.annotations.NullMarked;
