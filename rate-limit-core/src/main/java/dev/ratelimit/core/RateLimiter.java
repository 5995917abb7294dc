package dev.ratelimit.core;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Decides for one policy, per key. Thread-safe, and it follows {@link RateLimiters#update}. */
public final class RateLimiter {

    private final RateLimiters owner;
    private final AtomicReference<Binding> current;
    private final @Nullable String plan;

    RateLimiter(RateLimiters owner, AtomicReference<Binding> current, @Nullable String plan) {
        this.owner = owner;
        this.current = current;
        this.plan = plan;
    }

    /** The policy as it stands now. */
    public Policy policy() {
        return binding().policy();
    }

    /** A view of the same counters under a plan's limit. An unknown or null plan gets the base limit. */
    public RateLimiter forPlan(@Nullable String plan) {
        return new RateLimiter(owner, current, plan);
    }

    /** Decides a request of cost 1. Never sleeps: an admitted caller must hold for {@link Decision#delay}. */
    public Decision tryAcquire(String key) {
        return tryAcquire(key, 1);
    }

    /** Decides a request. A cost of 0 is admitted when 1 would be, and charges nothing. */
    public Decision tryAcquire(String key, long cost) {
        Binding binding = binding();
        return owner.acquire(binding, binding.limit(), key, checked(cost));
    }

    /** As {@link #acquire(String, long)}, with a cost of 1. */
    public Decision acquire(String key) {
        return acquire(key, 1);
    }

    /**
     * Decides a request and waits out its delay.
     *
     * @throws RateLimitExceededException if it is refused, or if the thread is interrupted while it waits
     */
    public Decision acquire(String key, long cost) {
        Decision decision = tryAcquire(key, cost);
        decision.await();
        return decision;
    }

    /** What a request of cost 1 would find now. Charges nothing. */
    public Decision peek(String key) {
        Binding binding = binding();
        Outcome outcome = binding.counters().peek(binding.limit(), key);
        return new Decision(binding, outcome, outcome.fits() || binding.limit().shadow());
    }

    /**
     * Charges a cost that is known only afterwards, whether it fits or not. A bucket owes it in full, up to ten years'
     * refill; in a window it expires like any other.
     *
     * @return the state after the charge, always allowed, for use with {@link #refund}
     */
    public Decision charge(String key, long cost) {
        Binding binding = binding();
        long owed = Math.min(checked(cost), binding.limit().largestCharge());
        return new Decision(binding, binding.counters().charge(binding.limit(), key, owed), true);
    }

    /**
     * Undoes the charge of one decision, once. Nothing comes back that has since expired or refilled, nor from a leaky
     * bucket.
     */
    public void refund(Decision decision) {
        decision.refund();
    }

    /** Forgets what a key has used. */
    public void reset(String key) {
        Binding base = requireNonNull(current.get());
        base.counters().reset(base.limit(), key);
    }

    /** One part of a request to {@link RateLimiters#tryAcquireAll}. */
    public Claim claim(String key, long cost) {
        Binding binding = binding();
        return new Claim(binding, new CounterRequest(binding.counters(), binding.limit(), key, checked(cost)));
    }

    private Binding binding() {
        Binding base = requireNonNull(current.get());
        return plan == null ? base : base.plans().getOrDefault(plan, base);
    }

    private static long checked(long cost) {
        if (cost < 0) {
            throw new IllegalArgumentException("A cost cannot be negative: " + cost);
        }
        return cost;
    }
}
