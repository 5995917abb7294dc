package dev.ratelimit.spring.internal.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Claim;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/** The rules that apply to one call, each with its claim. They are charged all or none. */
public final class RuleClaims {

    private final ExpressionRoot root;
    private final List<Rule> rules;
    private final long[] costs;
    private final List<Claim> claims;
    private final Set<WaitPermits.Holder> holders;

    RuleClaims(
            ExpressionRoot root, List<Rule> rules, long[] costs, List<Claim> claims, Set<WaitPermits.Holder> holders) {
        this.root = root;
        this.rules = rules;
        this.costs = costs;
        this.claims = claims;
        this.holders = holders;
    }

    /** Those whom holding the call would count against. It is empty if no claim can hold the call. */
    public Set<WaitPermits.Holder> holders() {
        return holders;
    }

    public void forEachKey(BiConsumer<RateLimiter, String> action) {
        rules.forEach(rule -> action.accept(rule.limiter(root), requireNonNull(rule.key(root))));
    }

    /** The same claims, but refused where they would hold the call. */
    public RuleClaims withoutWaiting() {
        List<Claim> immediate = claims.stream()
                .map(claim -> claim.mayWait() ? claim.withoutWaiting() : claim)
                .toList();
        return new RuleClaims(root, rules, costs, immediate, Set.of());
    }

    /** The same claims, with a cost that could never fit lowered to the capacity. See {@link #chargeAboveCapacity}. */
    public RuleClaims cappedAtCapacity() {
        List<Claim> capped = new ArrayList<>(claims);
        for (int i = 0; i < rules.size(); i++) {
            Rule rule = rules.get(i);
            if (aboveCapacity(rule) > 0) {
                RateLimiter limiter = rule.limiter(root);
                capped.set(
                        i,
                        limiter.claim(
                                requireNonNull(rule.key(root)), limiter.policy().capacity()));
            }
        }
        return new RuleClaims(root, rules, costs, capped, holders);
    }

    /** Charges the part of each cost that {@link #cappedAtCapacity} left out. */
    public void chargeAboveCapacity() {
        for (Rule rule : rules) {
            long rest = aboveCapacity(rule);
            if (rest > 0 && !rule.holdsSlots()) {
                rule.limiter(root).charge(requireNonNull(rule.key(root)), rest);
            }
        }
    }

    /** A cost whose expression has failed is not a real cost, and is still refused. */
    private long aboveCapacity(Rule rule) {
        long cost = rule.cost(root);
        Policy policy = rule.limiter(root).policy();
        return cost == ExpressionValues.NEVER_FITS || policy.unlimited() ? 0 : cost - policy.capacity();
    }

    public RuleResults tryAcquire(RateLimiters limiters) {
        return new RuleResults(root, rules, costs, limiters.tryAcquireAll(claims));
    }

    public CompletableFuture<RuleResults> tryAcquireAsync(RateLimiters limiters) {
        return limiters.tryAcquireAllAsync(claims)
                .thenApply(decisions -> new RuleResults(root, rules, costs, decisions));
    }
}
