package dev.ratelimit.spring.internal.client;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.internal.support.HashedKey;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Finds the policies of an outbound call. The blocking and the reactive clients share it. */
public final class OutboundLimiter {

    private static final int MAX_UPSTREAMS = 10_000;

    private final RateLimiters limiters;
    private final Supplier<List<HostRule>> rules;
    private final LoadingCache<HashedKey, Upstream.Traffic> traffic = Caffeine.newBuilder()
            .maximumSize(MAX_UPSTREAMS)
            .executor(Runnable::run)
            .build(key -> new Upstream.Traffic());

    public OutboundLimiter(RateLimiters limiters, Supplier<List<HostRule>> rules) {
        this.limiters = limiters;
        this.rules = rules;
    }

    List<Rule> rulesFor(URI uri) {
        Host called = Host.of(uri);
        return called == null
                ? List.of()
                : rules.get().stream()
                        .filter(rule -> rule.hosts().stream().anyMatch(host -> host.matches(called)))
                        .map(HostRule::rule)
                        .toList();
    }

    OutboundCall callOf(RuleClaims claims, OutboundView view, URI uri) {
        Host host = requireNonNull(Host.of(uri));
        List<Upstream> upstreams = new ArrayList<>();
        claims.forEachKey((limiter, key) -> {
            if (!limiter.policy().shadow()) {
                upstreams.add(new Upstream(limiter, key, host, name -> traffic.get(HashedKey.of(name))));
            }
        });
        return new OutboundCall(limiters, claims, view, upstreams);
    }

    /** A rule with the hosts that it applies to. */
    public record HostRule(List<Host> hosts, Rule rule) {}
}
