package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Claim;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Applies several rules to one call, all or none, and holds the call for as long as they ask. */
public final class Gate {

    private final RateLimiters limiters;
    private final Users users;
    private final WaitingRoom room;
    private final boolean enabled;

    public Gate(RateLimiters limiters, Users users, WaitingRoom room, boolean enabled) {
        this.limiters = limiters;
        this.users = users;
        this.room = room;
        this.enabled = enabled;
    }

    /** Returns null if no rule applies. */
    public @Nullable Passage pass(List<Rule> rules, @Nullable Visit visit, Variables variables) {
        if (!enabled) {
            return null;
        }
        Caller caller = new Caller(visit, users, variables);
        List<Rule> applied = new ArrayList<>(rules.size());
        List<Claim> claims = new ArrayList<>(rules.size());
        Set<String> mayWait = Set.of();
        String plan = null;
        for (Rule rule : rules) {
            if (!rule.applies(caller)) {
                continue;
            }
            RateLimiter limiter = rule.limiter();
            if (rule.hasPlans()) {
                plan = plan == null ? rule.plan(caller) : plan;
                limiter = limiter.forPlan(plan);
            }
            if (rule.mayRefund()) {
                caller.user();
            }
            String key = rule.key(caller);
            Claim claim = limiter.claim(key, rule.cost(caller));
            if (claim.mayWait()) {
                mayWait = new HashSet<>(mayWait);
                mayWait.add(key);
            }
            applied.add(rule);
            claims.add(claim);
        }
        if (claims.isEmpty()) {
            return null;
        }
        return mayWait.isEmpty() ? decide(caller, applied, claims) : decideAndHold(caller, applied, claims, mayWait);
    }

    private Passage decide(Caller caller, List<Rule> rules, List<Claim> claims) {
        return new Passage(caller, rules, limiters.tryAcquireAll(claims));
    }

    /** The seat is taken before the decision, because a leaky bucket's charge cannot be handed back. */
    private Passage decideAndHold(Caller caller, List<Rule> rules, List<Claim> claims, Set<String> keys) {
        if (!room.enter(keys)) {
            claims.replaceAll(claim -> claim.mayWait() ? claim.withoutWaiting() : claim);
            return decide(caller, rules, claims);
        }
        try {
            return decide(caller, rules, claims).hold();
        } finally {
            room.leave(keys);
        }
    }
}
