package dev.ratelimit.spring.internal.admission;

import dev.ratelimit.core.Claim;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.expression.AwaitedValues;
import dev.ratelimit.spring.internal.expression.ExpressionRoot;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.support.Lists;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The rules that apply to one call, each with its claim. They are charged all or none. */
public final class RuleClaims {

    private final ExpressionRoot root;
    private final List<RuleClaim> claims;
    private final Set<WaitPermits.Holder> holders;
    private final @Nullable Duration queuedFor;

    private RuleClaims(
            ExpressionRoot root,
            List<RuleClaim> claims,
            Set<WaitPermits.Holder> holders,
            @Nullable Duration queuedFor) {
        this.root = root;
        this.claims = claims;
        this.holders = holders;
        this.queuedFor = queuedFor;
    }

    /** For a reactive call this may run several times, as {@link AwaitedValues} explains. */
    static RuleClaims evaluate(List<Rule> rules, ExpressionRoot root) {
        List<RuleClaim> claims = new ArrayList<>(rules.size());
        Set<WaitPermits.Holder> holders = Set.of();
        for (Rule rule : rules) {
            String key = rule.applies(root) ? rule.key(root) : null;
            if (key == null) {
                continue;
            }
            if (rule.settles()) {
                root.user(); // the security context will be gone when the call is settled
            }
            RateLimiter limiter = rule.limiter(root);
            long cost = rule.cost(root);
            Claim claim = limiter.claim(key, cost);
            if (claim.mayWait()) {
                holders = new HashSet<>(holders);
                addHolders(holders, rule, key, root.clientKey());
            }
            claims.add(new RuleClaim(rule, limiter, key, cost, claim));
        }
        return new RuleClaims(root, claims, holders, null);
    }

    private static void addHolders(Set<WaitPermits.Holder> holders, Rule rule, String key, @Nullable String client) {
        holders.add(
                new WaitPermits.Holder(WaitPermits.Kind.POLICY, rule.policy().name()));
        if (!key.equals(Keys.GLOBAL)) {
            holders.add(new WaitPermits.Holder(WaitPermits.Kind.KEY, key));
        }
        if (client != null) {
            holders.add(new WaitPermits.Holder(WaitPermits.Kind.CLIENT, client));
        }
    }

    public List<RuleClaim> each() {
        return claims;
    }

    public boolean isEmpty() {
        return claims.isEmpty();
    }

    /** Whether any claim can be admitted with a delay. */
    public boolean mayWait() {
        return !holders.isEmpty();
    }

    /** Those whom a wait of this call counts against. */
    public Set<WaitPermits.Holder> holders() {
        return holders;
    }

    /** The same claims, but refused where they would hold the call. */
    public RuleClaims withoutWaiting() {
        return mayWait() ? instead(claims) : this;
    }

    /** Other claims for the same call, none of which can hold it. */
    public RuleClaims instead(List<RuleClaim> others) {
        return new RuleClaims(
                root, Lists.map(others, it -> it.asking(it.claim().withoutWaiting())), Set.of(), queuedFor);
    }

    /** One try of a blocking call that tries until it is admitted, as {@link RateLimiters#tryAcquireQueued} describes. */
    public RuleClaims queuedFor(Duration waited) {
        return new RuleClaims(root, claims, Set.of(), waited);
    }

    void leavePlaces() {
        RequestView request = root.view();
        if (request != null) {
            request.leavePlaces();
        }
    }

    List<Claim> toCharge() {
        return Lists.map(claims, RuleClaim::claim);
    }

    Admission decide(RateLimiters limiters) {
        return admissionBy(
                queuedFor == null
                        ? limiters.tryAcquireAll(toCharge())
                        : limiters.tryAcquireQueued(toCharge(), queuedFor));
    }

    Admission admissionBy(List<Decision> decisions) {
        return new Admission(claims, decisions, root);
    }
}
