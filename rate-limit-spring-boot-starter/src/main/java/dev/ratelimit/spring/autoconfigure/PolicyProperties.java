package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.spring.rule.HeaderFamily;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings under {@code rate-limit.policies.<name>}. Amounts are decimals only so that a fraction is reported, where
 * binding would cut it off.
 *
 * @param limit Cost admitted per period.
 * @param period Period of the limit, with a unit: 500ms, 1m, 1d.
 * @param algorithm Algorithm. That of rate-limit.algorithm unless set.
 * @param burst What a bucket holds. The limit unless set.
 * @param maxWait Longest that a bucket holds a request. 0s unless set, or 10s for the leaky bucket.
 * @param paths Path patterns to which the filter applies this policy.
 * @param excludePaths Path patterns to leave out.
 * @param methods HTTP methods to which the filter applies this policy. All unless set.
 * @param key Whom it counts: client, ip, global or an expression.
 * @param beforeAuthentication Whether the filter applies it before Spring Security. True if the key is ip, unless set.
 * @param when Expression for whether the policy applies to a request.
 * @param cost Expression for the cost of a request. 1 unless set.
 * @param refundWhen Expression for whether to hand the cost back, read when the status is known.
 * @param plans Limits of the plans that rate-limit.plan yields.
 * @param shadow Whether only to count, and never refuse, hold or send headers.
 * @param headers Families of response headers. Those of rate-limit.headers unless set.
 * @param tolerance Tolerance on Redis. That of rate-limit.redis.tolerance unless set.
 * @param onFailure What to do while Redis is out of reach. That of rate-limit.redis.on-failure unless set.
 */
public record PolicyProperties(
        @Nullable BigDecimal limit,
        @Nullable String period,
        @Nullable Algorithm algorithm,
        @Nullable BigDecimal burst,
        @Nullable String maxWait,
        @Nullable List<String> paths,
        @DefaultValue List<String> excludePaths,
        @DefaultValue List<String> methods,
        @Nullable String key,
        @Nullable Boolean beforeAuthentication,
        @Nullable String when,
        @Nullable String cost,
        @Nullable String refundWhen,
        @DefaultValue Map<String, Plan> plans,
        boolean shadow,
        @Nullable Set<HeaderFamily> headers,
        @Nullable Double tolerance,
        @Nullable OnFailure onFailure) {

    /**
     * The settings under {@code plans.<plan>}.
     *
     * @param limit Cost admitted per period under this plan. The policy's unless set.
     * @param burst What the bucket holds under this plan.
     * @param unlimited Whether nothing is counted under this plan.
     */
    public record Plan(@Nullable BigDecimal limit, @Nullable BigDecimal burst, boolean unlimited) {}
}
