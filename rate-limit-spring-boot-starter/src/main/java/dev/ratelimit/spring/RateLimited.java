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
 * Several annotations on one method are charged all or none. On a class, it applies to each public method that
 * has no annotation of its own; on a controller, to each such handler method. A call from within the same object is not
 * limited.
 *
 * <p>Every text attribute may hold <code>${...}</code> placeholders.
 */
@Documented
@Repeatable(RateLimited.List.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface RateLimited {

    /** The name of a policy that has no {@code paths}. Methods that name the same policy share its budget. */
    String value() default "";

    /** How many calls, or how much cost, each key may use in one {@link #period}. Use it instead of naming a policy. 0 refuses everything. */
    long limit() default -1;

    /** The {@link #limit} as text, so that it can be a placeholder such as <code>${search.limit:10}</code>. */
    String limitString() default "";

    /** The period of {@link #limit}, with a unit: {@code 500ms}, {@code 1m}, {@code 1d}, {@code 1w}, {@code 1mo}, {@code 1y}. A concurrency limit has none. */
    String period() default "";

    /** The time zone in which fixed windows start, such as {@code Europe/Paris}. Defaults to UTC. */
    String zone() default "";

    /** A date, or a date and a time, at which one fixed window starts, such as {@code 2026-01-31}. */
    String anchor() default "";

    /** The algorithm, of which at most one may be given. Defaults to {@code rate-limit.algorithm}, but to the fixed window with months, years, a zone or an anchor. */
    Algorithm[] algorithm() default {};

    /** The capacity of the bucket, which is how much a key may use at once. Defaults to {@link #limit}. */
    long burst() default 0;

    /** The {@link #burst} as text, so that it can be a placeholder. */
    String burstString() default "";

    /** The longest time for which a bucket delays a call instead of refusing it, with a unit. */
    String maxWait() default "";

    /** A unique name for this limit in headers, metrics and Redis. With one, renaming the method keeps the counts. */
    String name() default "";

    /**
     * Who gets a budget of their own: {@code client}, {@code ip}, {@code global} or an expression. Required on methods
     * that are not controller handlers, unless the named policy sets {@code key}.
     */
    String key() default "";

    /** An expression for the cost of a call. Defaults to the policy's cost, or to 1. */
    String cost() default "";

    /** An expression for whether the limit applies to a call. */
    String when() default "";

    /** An expression for whether to refund the cost. It is evaluated when the call and its response have ended. */
    String refundWhen() default "";

    /**
     * An expression for the real cost, such as {@code result.tokens}, which replaces {@link #cost} when the call has ended.
     * If it is null or negative, or fails, the estimate stands.
     */
    String actualCost() default "";

    /** Holds repeated annotations. */
    @Documented
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.METHOD, ElementType.TYPE})
    @interface List {
        /** The annotations. */
        RateLimited[] value();
    }
}
