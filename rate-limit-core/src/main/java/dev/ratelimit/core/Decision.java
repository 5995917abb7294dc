package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** The answer of one policy to one request. */
public final class Decision {

    private static final AtomicIntegerFieldUpdater<Decision> REFUNDED =
            AtomicIntegerFieldUpdater.newUpdater(Decision.class, "refunded");

    private final Binding binding;
    private final Outcome outcome;
    private final boolean allowed;

    @SuppressWarnings("UnusedVariable") // through REFUNDED
    private volatile int refunded;

    Decision(Binding binding, Outcome outcome, boolean allowed) {
        this.binding = binding;
        this.outcome = outcome;
        this.allowed = allowed;
    }

    /** Whether the request may go ahead, after its {@link #delay}. */
    public boolean allowed() {
        return allowed;
    }

    /**
     * Whether this policy had no room. That differs from a refusal in two cases: another policy of the same
     * {@link RateLimiters#tryAcquireAll} refused, or this one is a shadow.
     */
    public boolean violated() {
        return !outcome.fits();
    }

    /** Whether nothing was counted: limiting is off, the plan is unlimited, or Redis is down and that allows. */
    public boolean unlimited() {
        return outcome.isUnlimited();
    }

    /** How many requests of cost 1 would be admitted now; for the token bucket, without being held. */
    public long remaining() {
        return outcome.remaining();
    }

    /** The time until the same request would be admitted (again); empty if its cost can never fit. */
    public Optional<Duration> retryAfter() {
        long wait = outcome.retryAfter();
        return wait == Outcome.NEVER ? Optional.empty() : Optional.of(Micros.toDuration(wait));
    }

    /** The time until the whole capacity is back. */
    public Duration resetAfter() {
        return Micros.toDuration(outcome.resetAfter());
    }

    /** When the whole capacity is back, by the store's clock. */
    public Instant resetAt() {
        return Micros.toInstant(outcome.now() + outcome.resetAfter());
    }

    /** How long an admitted caller must hold before it goes ahead. */
    public Duration delay() {
        return allowed && !policy().shadow() ? Micros.toDuration(outcome.delay()) : Duration.ZERO;
    }

    /** The policy that decided, with the limit of the caller's plan. */
    public Policy policy() {
        return binding.policy();
    }

    /**
     * Holds the calling thread for the {@link #delay}.
     *
     * @throws RateLimitExceededException if the request was refused, or if the thread is interrupted while it is held.
     *     The charge is then refunded, and the interrupt flag stays set.
     */
    public void await() {
        if (!allowed) {
            throw new RateLimitExceededException(this);
        }
        try {
            TimeUnit.NANOSECONDS.sleep(delay().toNanos());
        } catch (InterruptedException interrupted) {
            refund();
            Thread.currentThread().interrupt();
            throw new RateLimitExceededException(new Decision(binding, outcome.refused(), false));
        }
    }

    void refund() {
        if (outcome.receipt() != null && REFUNDED.compareAndSet(this, 0, 1)) {
            binding.counters().refund(binding.limit(), outcome);
        }
    }

    @Override
    public String toString() {
        return (allowed ? "allowed" : "refused") + " by " + policy().name() + ", remaining " + remaining();
    }
}
