package dev.ratelimit.spring;

import dev.ratelimit.core.Algorithm;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Limits the calls to a bean's method, by a policy that it names or by a limit of its own.
 *
 * <pre>{@code
 * @RateLimited("search")
 * @RateLimited(limit = 5, period = "1m")
 * @RateLimited(limit = 1000, period = "1d", key = "#tenant", cost = "#batch.size()")
 * }</pre>
 *
 * <p>A refused call throws {@link dev.ratelimit.core.RateLimitExceededException}, which in a web request becomes a 429.
 * Several annotations on one method are charged all or none. On a class, it is the default for each public method (of a
 * controller, each handler method) that has none of its own. A call from within the same object is not intercepted.
 */
@Documented
@Repeatable(RateLimited.List.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface RateLimited {

    /** A policy without {@code paths}. Methods that name the same policy share its budget. */
    String value() default "";

    /** In place of a policy: the cost admitted per {@link #period}. */
    long limit() default 0;

    /** The period of {@link #limit}, with a unit: {@code 500ms}, {@code 1m}, {@code 1d}. */
    String period() default "";

    /** One algorithm; {@code rate-limit.algorithm} unless set. */
    Algorithm[] algorithm() default {};

    /** What a bucket holds; {@link #limit} unless set. */
    long burst() default 0;

    /** The longest that a bucket holds a call, with a unit. */
    String maxWait() default "";

    /** A unique name for this limit in headers, metrics and Redis. With one, renaming the method keeps the counts. */
    String name() default "";

    /**
     * Whom it counts: {@code client}, {@code ip}, {@code global} or an expression. Off a controller's handler methods,
     * this or the policy's is required.
     */
    String key() default "";

    /** An expression for the cost of a call; the policy's, or 1, unless set. */
    String cost() default "";

    /** An expression for whether the limit applies to a call. */
    String when() default "";

    /** An expression for whether to hand the cost back, read when the response's status is known. */
    String refundWhen() default "";

    /** Holds repeated annotations. */
    @Documented
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.METHOD, ElementType.TYPE})
    @interface List {
        /** The annotations. */
        RateLimited[] value();
    }
}
