package dev.ratelimit.spring.internal.rule;

import dev.ratelimit.core.Claim;
import dev.ratelimit.core.RateLimiters;
import java.util.List;
import java.util.Set;

/** The rules that apply to one call, each with its claim. They are charged all or none. */
public final class RuleClaims {

    private final ExpressionRoot root;
    private final List<Rule> rules;
    private final List<Claim> claims;
    private final Set<WaitPermits.Holder> holders;

    RuleClaims(ExpressionRoot root, List<Rule> rules, List<Claim> claims, Set<WaitPermits.Holder> holders) {
        this.root = root;
        this.rules = rules;
        this.claims = claims;
        this.holders = holders;
    }

    /** Those whom holding the call would count against. It is empty if no claim can hold the call. */
    Set<WaitPermits.Holder> holders() {
        return holders;
    }

    /** The same claims, but refused where they would hold the call. */
    RuleClaims withoutWaiting() {
        List<Claim> immediate = claims.stream()
                .map(claim -> claim.mayWait() ? claim.withoutWaiting() : claim)
                .toList();
        return new RuleClaims(root, rules, immediate, Set.of());
    }

    RuleResults tryAcquire(RateLimiters limiters) {
        return new RuleResults(root, rules, limiters.tryAcquireAll(claims));
    }
}
