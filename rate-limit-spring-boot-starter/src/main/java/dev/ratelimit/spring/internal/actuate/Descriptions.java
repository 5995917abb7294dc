package dev.ratelimit.spring.internal.actuate;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.Overrides;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.Quota;
import dev.ratelimit.core.QuotaSource;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.spring.internal.shedding.SheddingEntry;
import java.time.Duration;
import java.time.Period;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The bodies of the endpoint's answers. They are maps of plain values, which every JSON library writes alike. */
final class Descriptions {

    private static final String KEY_SPELLING = "Keys are spelled like user:acme, ip:203.0.113.7,"
            + " value:acme (for a key expression) or global, and letter case matters.";

    private static final String NO_USAGE =
            "No usage is stored for this key. The client is idle, or its key is another. " + KEY_SPELLING;

    private Descriptions() {}

    static Map<String, Object> ofShedders(List<SheddingEntry> entries) {
        Map<String, Object> byName = new LinkedHashMap<>();
        for (SheddingEntry entry : entries) {
            Map<String, Object> state = new LinkedHashMap<>();
            state.put("limit", entry.shedder().limit());
            state.put("running", entry.shedder().running());
            state.put("waiting", entry.shedder().waiting());
            state.put("shed", entry.shedder().shed());
            byName.put(entry.settings().name(), state);
        }
        return byName;
    }

    /** The name of the default store, which is the first, and the state of all together. Several are listed one by one too. */
    static Map<String, Object> ofStores(List<StoreStatus> stores) {
        Map<String, Object> description = new LinkedHashMap<>();
        description.put("store", stores.get(0).store());
        description.putAll(ofState(stores));
        if (stores.size() > 1) {
            Map<String, Object> each = new LinkedHashMap<>();
            stores.forEach(store -> each.put(store.store(), ofState(List.of(store))));
            description.put("stores", each);
        }
        return description;
    }

    private static Map<String, Object> ofState(List<StoreStatus> stores) {
        Map<String, Object> state = new LinkedHashMap<>();
        state.put("state", stores.stream().anyMatch(StoreStatus::degraded) ? "degraded" : "ok");
        state.put(
                "instances",
                stores.stream().mapToInt(StoreStatus::instances).max().orElseThrow());
        state.put("keys", stores.stream().mapToLong(StoreStatus::keys).sum());
        return state;
    }

    static Map<String, Object> ofPolicy(Policy policy, Overrides overrides) {
        Map<String, Object> description = ofLimits(policy);
        Map<String, Object> inForce = new LinkedHashMap<>();
        if (overrides.all() != null) {
            Map<String, Object> all = ofQuota(overrides.all());
            all.put("expiresAt", String.valueOf(overrides.allExpiresAt()));
            inForce.put("all", all);
        }
        inForce.put("keys", overrides.keys());
        description.put("overrides", inForce);
        return description;
    }

    private static Map<String, Object> ofLimits(Policy policy) {
        if (policy.unlimited()) {
            return ofQuota(Quota.UNLIMITED);
        }
        Map<String, Object> plans = new LinkedHashMap<>();
        policy.plans().forEach((name, plan) -> plans.put(name, ofLimits(plan)));
        Map<String, Object> description = new LinkedHashMap<>();
        description.put("algorithm", policy.algorithm().toString());
        description.put("limit", policy.limit());
        if (policy.algorithm() != Algorithm.CONCURRENCY) {
            description.put(
                    "period",
                    policy.calendarPeriod()
                            .map(Period::toString)
                            .orElse(policy.period().toString()));
            policy.zone().ifPresent(zone -> description.put("zone", zone.getId()));
            policy.anchor().ifPresent(anchor -> description.put("anchor", anchor.toString()));
        }
        description.put("capacity", policy.capacity());
        description.put("maxWait", policy.maxWait().toString());
        description.put("shadow", policy.shadow());
        if (!policy.notifyAt().isEmpty() && policy.source() != QuotaSource.PLAN) {
            description.put("notifyAt", policy.notifyAt());
        }
        if (policy.source() != QuotaSource.PLAN) {
            policy.keepUsage().ifPresent(time -> description.put("keepUsage", time.toString()));
        }
        if (!plans.isEmpty()) {
            description.put("plans", plans);
        }
        return description;
    }

    /** The key under every policy that has something to say about it. One store's outage does not hide the others' policies. */
    static Map<String, Object> ofClient(RateLimiters limiters, String key, @Nullable String plan) {
        Map<String, Object> policies = new LinkedHashMap<>();
        for (Policy policy : limiters.policies()) {
            RateLimiter limiter = limiters.get(policy.name());
            try {
                ClientState client = ClientState.of(limiter, key, plan);
                if (client.isOfInterest()) {
                    policies.put(policy.name(), ofClient(client));
                }
            } catch (RateLimiterUnavailableException e) {
                policies.put(policy.name(), Map.of("error", String.valueOf(e.getMessage())));
            }
        }
        Map<String, Object> description = new LinkedHashMap<>(Map.of("policies", policies));
        if (policies.isEmpty()) {
            description.put("note", NO_USAGE);
        }
        return description;
    }

    static Map<String, Object> ofClient(ClientState client) {
        Decision decision = client.decision();
        Duration blockedFor = client.blockedFor();
        Policy policy = decision.policy();
        Map<String, Object> state = new LinkedHashMap<>();
        state.put("unlimited", decision.unlimited());
        state.put("source", policy.source().name().toLowerCase(Locale.ROOT));
        if (!decision.unlimited()) {
            if (!policy.unlimited()) { // a block also refuses a key that has no limit
                state.put("limit", policy.limit());
                state.put("capacity", policy.capacity());
            }
            state.put("remaining", decision.remaining());
            decision.retryAfter().ifPresent(wait -> {
                state.put("retryAfter", wait.toString());
                state.put("resetAfter", decision.resetAfter().toString());
            });
        }
        if (policy.source() == QuotaSource.PLAN && client.plan() != null) {
            state.put("plan", client.plan());
        }
        if (policy.shadow()) {
            state.put("shadow", true);
        }
        if (!blockedFor.isZero()) {
            state.put("blockedFor", blockedFor.toString());
        }
        boolean counted = !decision.unlimited() && decision.allowed();
        if (client.inOutage()) {
            state.put("note", "The store cannot be reached, so this is only what this instance knows.");
        } else if (counted && decision.used() == 0) {
            state.put("note", NO_USAGE);
        } else if (!counted && decision.retryAfter().map(Duration::isZero).orElse(true)) {
            noteMissingPrefix(state, decision.key());
        }
        return state;
    }

    /** The answer to a new override. A null key stands for all keys. */
    static Map<String, Object> ofOverride(Policy policy, @Nullable String key, Quota quota, Duration ttl) {
        Map<String, Object> description = ofQuota(quota);
        description.put("ttl", ttl.toString());
        if (policy.unlimited()) {
            description.put("note", "This policy is switched off, so the override has no effect until it is enabled.");
        } else if (key != null) {
            noteMissingPrefix(description, key);
        } else if (!quota.unlimited() && quota.limit() > policy.limit()) {
            description.put(
                    "note",
                    "An override for all keys only lowers limits. The policy's own limit stays " + policy.limit()
                            + ".");
        }
        return description;
    }

    /** Code may use any key, so one without a prefix is not an error. */
    private static void noteMissingPrefix(Map<String, Object> description, String key) {
        if (!key.equals(Keys.GLOBAL) && !key.matches("(?s)(user|ip|value):.*")) {
            description.put("note", "No filter or annotation uses this key. " + KEY_SPELLING);
        }
    }

    private static Map<String, Object> ofQuota(Quota quota) {
        Map<String, Object> description = new LinkedHashMap<>();
        if (quota.unlimited()) {
            description.put("unlimited", true);
        } else {
            description.put("limit", quota.limit());
            quota.burst().ifPresent(burst -> description.put("burst", burst));
        }
        return description;
    }
}
