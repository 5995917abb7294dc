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
    private final Set<String> waitingKeys;

    RuleClaims(ExpressionRoot root, List<Rule> rules, List<Claim> claims, Set<String> waitingKeys) {
        this.root = root;
        this.rules = rules;
        this.claims = claims;
        this.waitingKeys = waitingKeys;
    }

    /** The keys of the claims that could hold the call. */
    Set<String> waitingKeys() {
        return waitingKeys;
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
