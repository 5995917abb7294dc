package dev.ratelimit.spring.internal.actuate;

import static org.springframework.boot.actuate.endpoint.web.WebEndpointResponse.STATUS_BAD_REQUEST;
import static org.springframework.boot.actuate.endpoint.web.WebEndpointResponse.STATUS_NOT_FOUND;
import static org.springframework.boot.actuate.endpoint.web.WebEndpointResponse.STATUS_NO_CONTENT;
import static org.springframework.boot.actuate.endpoint.web.WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.spring.internal.refusal.TopRefusals;
import dev.ratelimit.spring.internal.shedding.Shedders;
import dev.ratelimit.spring.internal.shedding.SheddingEntry;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.lang.Nullable;

/**
 * Shows the policies and a client's state. If writes are allowed, it also resets clients and overrides limits. Its
 * operations may block, so on WebFlux Boot runs them off the event loop.
 */
@Endpoint(id = RateLimitEndpoint.ID, defaultAccess = Access.READ_ONLY)
@SuppressWarnings("deprecation") // Boot 3.5 knows an optional parameter only by Spring's own annotation
public class RateLimitEndpoint {

    static final String ID = "ratelimit";

    private static final int STATUS_CONFLICT = 409;

    private final RateLimiters limiters;
    private final Shedders shedders;
    private final TopRefusals refusals;
    private final RequestFields fields;

    public RateLimitEndpoint(RateLimiters limiters, Shedders shedders, TopRefusals refusals, int ipv6Prefix) {
        this.shedders = shedders;
        this.refusals = refusals;
        this.limiters = limiters;
        fields = new RequestFields(ipv6Prefix);
    }

    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> overview(@Nullable String key, @Nullable String plan) {
        try {
            return new WebEndpointResponse<>(
                    key == null ? overview() : Descriptions.ofClient(limiters, fields.key(key), plan));
        } catch (IllegalArgumentException e) {
            return error(STATUS_BAD_REQUEST, e.getMessage());
        }
    }

    private Map<String, Object> overview() {
        List<StoreStatus> stores = limiters.statuses();
        Map<String, Object> policies = new LinkedHashMap<>();
        for (Policy policy : limiters.policies()) {
            RateLimiter limiter = limiters.get(policy.name());
            Map<String, Object> description = new LinkedHashMap<>();
            if (stores.size() > 1) {
                description.put("store", limiter.storeStatus().store());
            }
            description.putAll(Descriptions.ofPolicy(policy, limiter.overrides()));
            policies.put(policy.name(), description);
        }
        Map<String, Object> overview = Descriptions.ofStores(stores);
        overview.put("policies", policies);
        List<SheddingEntry> entries = shedders.entries().current();
        if (!entries.isEmpty()) {
            overview.put("loadShedding", Descriptions.ofShedders(entries));
        }
        return overview;
    }

    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> client(
            @Selector String policy, @Nullable String key, @Nullable String plan) {
        return answer(
                policy,
                limiter -> new WebEndpointResponse<>(
                        Descriptions.ofClient(ClientState.of(limiter, fields.key(key), plan))));
    }

    /** Boot has no fixed segment after a variable one, so {@code resource} stands for the word "top" or "usage". */
    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> report(
            @Selector String policy,
            @Selector String resource,
            @Nullable String key,
            @Nullable String from,
            @Nullable String to,
            @Nullable String after) {
        return switch (resource) {
            case "top" -> answer(policy, limiter -> new WebEndpointResponse<>(Map.of("refused", refusals.of(policy))));
            case "usage" ->
                answer(
                        policy,
                        limiter -> new WebEndpointResponse<>(
                                UsageReport.of(limiter, key == null ? null : fields.key(key), from, to, after)));
            default -> new WebEndpointResponse<>(STATUS_NOT_FOUND);
        };
    }

    @DeleteOperation
    public WebEndpointResponse<Map<String, Object>> reset(@Selector String policy, @Nullable String key) {
        return answer(policy, limiter -> {
            limiter.reset(fields.key(key));
            return new WebEndpointResponse<>(STATUS_NO_CONTENT);
        });
    }

    @WriteOperation
    public WebEndpointResponse<Map<String, Object>> override(
            @Selector String policy,
            @Nullable String key,
            @Nullable String all,
            @Nullable String limit,
            @Nullable String burst,
            @Nullable String unlimited,
            @Nullable String ttl) {
        return answer(policy, limiter -> {
            String onlyKey = fields.keyOrAll(key, all);
            Quota quota = RequestFields.quota(limit, burst, unlimited);
            Duration duration = RequestFields.ttl(ttl);
            try {
                if (onlyKey == null) {
                    limiter.overrideAll(quota, duration);
                } else {
                    limiter.override(onlyKey, quota, duration);
                }
            } catch (IllegalStateException tooMany) {
                return error(STATUS_CONFLICT, tooMany.getMessage());
            }
            return new WebEndpointResponse<>(Descriptions.ofOverride(limiter.policy(), onlyKey, quota, duration));
        });
    }

    /** Here {@code resource} stands for the word "override". */
    @DeleteOperation
    public WebEndpointResponse<Map<String, Object>> clearOverride(
            @Selector String policy, @Selector String resource, @Nullable String key, @Nullable String all) {
        if (!resource.equals("override")) {
            return new WebEndpointResponse<>(STATUS_NOT_FOUND);
        }
        return answer(policy, limiter -> {
            String onlyKey = fields.keyOrAll(key, all);
            if (onlyKey == null) {
                limiter.clearOverrideAll();
            } else {
                limiter.clearOverride(onlyKey);
            }
            return new WebEndpointResponse<>(STATUS_NO_CONTENT);
        });
    }

    private WebEndpointResponse<Map<String, Object>> answer(
            String policy, Function<RateLimiter, WebEndpointResponse<Map<String, Object>>> operation) {
        List<String> names = limiters.policies().stream().map(Policy::name).toList();
        if (!names.contains(policy)) {
            return error(STATUS_NOT_FOUND, "There is no such policy. The policies are " + names);
        }
        try {
            return operation.apply(limiters.get(policy));
        } catch (RateLimiterUnavailableException e) {
            return error(STATUS_SERVICE_UNAVAILABLE, e.getMessage() + ". Try again when it is back");
        } catch (IllegalArgumentException e) {
            return error(STATUS_BAD_REQUEST, e.getMessage());
        }
    }

    static WebEndpointResponse<Map<String, Object>> error(int status, @Nullable String problem) {
        return new WebEndpointResponse<>(Map.of("error", String.valueOf(problem)), status);
    }
}
