package dev.ratelimit.core;

import dev.ratelimit.core.internal.store.CounterRequest;

/** A policy, a key and a cost, to be decided together with others. Made by {@link RateLimiter#claim}. */
public final class Claim {

    final Binding binding;
    final CounterRequest demand;

    Claim(Binding binding, CounterRequest demand) {
        this.binding = binding;
        this.demand = demand;
    }

    /** Whether admitting this claim can come with a delay. */
    public boolean mayWait() {
        return demand.limit().maxWait() > 0
                && !demand.limit().shadow()
                && !binding.policy().unlimited();
    }

    /** The same claim, but refused and uncharged where it would be held. */
    public Claim withoutWaiting() {
        return new Claim(
                binding,
                new CounterRequest(demand.counters(), binding.limitWithoutWaiting(), demand.key(), demand.cost()));
    }
}
