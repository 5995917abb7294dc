package dev.ratelimit.spring.internal.client;

import dev.ratelimit.spring.internal.admission.RuleClaims;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.support.Lists;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** Finds the policies of an outbound call. The blocking and the reactive clients share it. */
public final class OutboundLimiter {

    private final Supplier<List<HostRule>> rules;
    private final Upstreams known = new Upstreams();

    public OutboundLimiter(Supplier<List<HostRule>> rules) {
        this.rules = rules;
    }

    List<Rule> rulesFor(URI uri) {
        Host called = Host.of(uri);
        return called == null
                ? List.of()
                : Lists.map(Lists.filter(rules.get(), rule -> rule.covers(called)), HostRule::rule);
    }

    OutboundCall callOf(RuleClaims claims, OutboundView view, URI uri) {
        List<Upstream> upstreams = Lists.map(
                Lists.filter(claims.each(), claim -> !claim.limiter().policy().shadow()),
                claim -> new Upstream(
                        claim, uri, maxPauseOf(claim.rule().policy().name()), known));
        return new OutboundCall(new PauseWait(claims, upstreams), view, upstreams);
    }

    /** A refresh may just have removed the policy. */
    private Duration maxPauseOf(String policy) {
        return rules.get().stream()
                .filter(rule -> rule.rule().policy().name().equals(policy))
                .map(HostRule::maxPause)
                .findAny()
                .orElse(Duration.ZERO);
    }

    /** A rule with the hosts that it applies to, and the longest pause that they can ask for. */
    public record HostRule(List<Host> hosts, Duration maxPause, Rule rule) {

        boolean covers(Host called) {
            return Lists.any(hosts, host -> host.matches(called));
        }
    }
}
