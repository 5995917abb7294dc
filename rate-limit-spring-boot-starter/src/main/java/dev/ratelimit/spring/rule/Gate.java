package dev.ratelimit.spring.rule;

import dev.ratelimit.core.Claim;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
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
        return new Passage(
                caller,
                applied,
                mayWait.isEmpty() ? limiters.tryAcquireAll(claims) : decideAndHold(claims, mayWait, applied));
    }

    /** The seat is taken before the decision, because a leaky bucket's charge cannot be handed back. */
    private List<Decision> decideAndHold(List<Claim> claims, Set<String> keys, List<Rule> rules) {
        if (!room.enter(keys)) {
            claims.replaceAll(claim -> claim.mayWait() ? claim.withoutWaiting() : claim);
            return limiters.tryAcquireAll(claims);
        }
        try {
            return hold(limiters.tryAcquireAll(claims), rules);
        } finally {
            room.leave(keys);
        }
    }

    private static List<Decision> hold(List<Decision> decisions, List<Rule> rules) {
        Decision slowest = Collections.max(decisions, Comparator.comparing(Decision::delay));
        try {
            if (!slowest.delay().isZero()) {
                slowest.await();
            }
            return decisions;
        } catch (RateLimitExceededException interrupted) {
            for (int i = 0; i < decisions.size(); i++) {
                rules.get(i).limiter().refund(decisions.get(i));
            }
            return decisions.stream()
                    .map(decision -> decision == slowest ? interrupted.decision() : decision)
                    .toList();
        }
    }
}
