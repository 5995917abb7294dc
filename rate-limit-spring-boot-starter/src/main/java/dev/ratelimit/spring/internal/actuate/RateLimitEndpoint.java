package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.StoreStatus;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Shows the policies and a client's state, and resets a client if the endpoint allows writes. */
@Endpoint(id = "ratelimit", defaultAccess = Access.READ_ONLY)
public class RateLimitEndpoint {

    private final RateLimiters limiters;

    public RateLimitEndpoint(RateLimiters limiters) {
        this.limiters = limiters;
    }

    @ReadOperation
    public Map<String, Object> overview() {
        StoreStatus status = limiters.status();
        Map<String, Object> policies = new LinkedHashMap<>();
        limiters.policies().forEach(policy -> policies.put(policy.name(), describe(policy)));
        Map<String, Object> overview = new LinkedHashMap<>();
        overview.put("store", status.store());
        overview.put("state", status.degraded() ? "degraded" : "ok");
        overview.put("instances", status.instances());
        overview.put("keys", status.keys());
        overview.put("policies", policies);
        return overview;
    }

    @ReadOperation
    @SuppressWarnings("deprecation") // Boot 3.5 knows an optional parameter only by Spring's own annotation
    public WebEndpointResponse<Map<String, Object>> client(
            @Selector String policy, String key, @org.springframework.lang.Nullable String plan) {
        return answer(policy, limiter -> {
            Decision decision = limiter.forPlan(plan).peek(key);
            Map<String, Object> state = new LinkedHashMap<>();
            state.put("unlimited", decision.unlimited());
            if (!decision.unlimited()) {
                state.put("capacity", decision.policy().capacity());
                state.put("remaining", decision.remaining());
                state.put("retryAfter", decision.retryAfter().orElseThrow().toString());
                state.put("resetAfter", decision.resetAfter().toString());
            }
            return new WebEndpointResponse<>(state);
        });
    }

    @DeleteOperation
    public WebEndpointResponse<Map<String, Object>> reset(@Selector String policy, String key) {
        return answer(policy, limiter -> {
            limiter.reset(key);
            return new WebEndpointResponse<>(WebEndpointResponse.STATUS_NO_CONTENT);
        });
    }

    private WebEndpointResponse<Map<String, Object>> answer(
            String policy, Function<RateLimiter, WebEndpointResponse<Map<String, Object>>> operation) {
        if (limiters.policies().stream().noneMatch(known -> known.name().equals(policy))) {
            return new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND);
        }
        try {
            return operation.apply(limiters.get(policy));
        } catch (RateLimiterUnavailableException e) {
            return new WebEndpointResponse<>(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE);
        }
    }

    private static Map<String, Object> describe(Policy policy) {
        if (policy.unlimited()) {
            return Map.of("unlimited", true);
        }
        Map<String, Object> plans = new LinkedHashMap<>();
        policy.plans().forEach((name, plan) -> plans.put(name, describe(plan)));
        Map<String, Object> description = new LinkedHashMap<>();
        description.put("algorithm", policy.algorithm().toString());
        description.put("limit", policy.limit());
        if (policy.algorithm() != Algorithm.CONCURRENCY) {
            description.put("period", policy.period().toString());
        }
        description.put("capacity", policy.capacity());
        description.put("maxWait", policy.maxWait().toString());
        description.put("shadow", policy.shadow());
        if (!plans.isEmpty()) {
            description.put("plans", plans);
        }
        return description;
    }
}
