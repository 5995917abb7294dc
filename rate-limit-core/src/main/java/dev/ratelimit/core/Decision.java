package dev.ratelimit.core;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.Receipt;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.Micros;
import dev.ratelimit.core.internal.support.Scheduler;
import dev.ratelimit.core.internal.support.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;

/** The answer of one policy to one request. */
public final class Decision {

    private static final VarHandle SETTLED = VarHandles.of(MethodHandles.lookup(), "settled", boolean.class);

    private final Policy policy;
    private final Limit limit;
    private final String key;
    private final long cost;
    private final Outcome outcome;
    private final boolean allowed;

    @SuppressWarnings("UnusedVariable") // through SETTLED
    private volatile boolean settled;

    Decision(Policy policy, Limit limit, String key, long cost, Outcome outcome, boolean allowed) {
        this.policy = policy;
        this.limit = limit;
        this.key = key;
        this.cost = cost;
        this.outcome = outcome;
        this.allowed = allowed;
    }

    /** Whether the request may go ahead, after its {@link #delay}. */
    public boolean allowed() {
        return allowed;
    }

    /**
     * Whether this policy had no room for the request. A request can be refused although this is false, if another
     * policy in the same {@link RateLimiters#tryAcquireAll} had no room. It can be allowed although this is true, if the
     * policy is a shadow.
     */
    public boolean violated() {
        return !outcome.fits();
    }

    /** Whether nothing was counted, because limiting is off, the plan is unlimited, or {@link OnFailure#ALLOW} applied. */
    public boolean unlimited() {
        return outcome.isUnlimited();
    }

    /** How many requests of cost 1 would be allowed now. For a token bucket, this leaves out those that would wait. */
    public long remaining() {
        return outcome.remaining();
    }

    /** The cost that was asked for, whether it was admitted or not. {@link #settle} does not change it. */
    public long cost() {
        return cost;
    }

    /**
     * How much of its capacity the key has used, with this request if it was charged. A cost that was charged afterwards, or a
     * lowered limit, can put this above the capacity. It is 0 if no counter was asked, as for a block or an unlimited plan.
     */
    public long used() {
        return outcome.used();
    }

    /** The time until another request of the same cost would be allowed. It is empty if that cost can never fit. */
    public Optional<Duration> retryAfter() {
        long wait = outcome.retryAfter();
        return wait == Outcome.NEVER ? Optional.empty() : Optional.of(Micros.toDuration(wait));
    }

    /** The time until the whole capacity is back. For a concurrency limit, that is unknown and this is zero. */
    public Duration resetAfter() {
        return Micros.toDuration(outcome.resetAfter());
    }

    /** When the whole capacity is back, by the store's clock. */
    public Instant resetAt() {
        return Micros.toInstant(outcome.now() + outcome.resetAfter());
    }

    /** The policy's period at the time of this decision. For a calendar window it is the real length, such as 28 days. */
    public Duration period() {
        return limit.calendar() == null ? policy.period() : Micros.toDuration(limit.periodAt(outcome.now()));
    }

    /** How long the caller must wait before it goes ahead. Only a bucket with a {@code maxWait} asks for that. */
    public Duration delay() {
        return allowed && !policy().shadow() ? Micros.toDuration(outcome.delay()) : Duration.ZERO;
    }

    /** The key that the request was counted under. */
    public String key() {
        return key;
    }

    /** The policy that decided, with the limit that applied to the key. */
    public Policy policy() {
        return policy;
    }

    /**
     * Blocks the calling thread for the {@link #delay}.
     *
     * @throws RateLimitExceededException if the request was refused, or if the thread is interrupted while it waits.
     *     The charge is then refunded, and the interrupt flag stays set.
     */
    public void await() {
        if (!allowed) {
            throw new RateLimitExceededException(this);
        }
        try {
            TimeUnit.NANOSECONDS.sleep(delay().toNanos());
        } catch (InterruptedException interrupted) {
            Futures.await(refund());
            Thread.currentThread().interrupt();
            throw new RateLimitExceededException(new Decision(policy, limit, key, cost, outcome.refused(), false));
        }
    }

    /**
     * Replaces the cost that was charged with the real one, once that is known. Only the first call counts, and a refund is
     * the same as settling at 0. It does nothing if the request was refused. A concurrency slot can only be refunded.
     *
     * <p>An extra cost is charged now, even if it does not fit. Of a cost that was too high, the part that has already expired
     * or refilled is not given back again, and a leaky bucket gives nothing back. This does not wait for the store, but the next
     * decision on this key in this process sees its effect.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // it never fails, and the store orders later decisions behind it
    public void settle(long actualCost) {
        Claim.checkCost(actualCost);
        if (actualCost == 0 || !limit.isConcurrency()) {
            settleOnce(Math.min(actualCost, outcome.charged() + limit.maxCharge()));
        }
    }

    /**
     * Takes this call out of its {@linkplain Policy.Builder#keepUsage usage record}, so that it is not billed, whatever it is
     * settled at. It still counts toward the limit. This is safe to repeat, and does nothing if the policy keeps no usage.
     */
    public void waive() {
        Receipt receipt = outcome.receipt();
        if (receipt != null) {
            receipt.waive();
        }
    }

    /**
     * Frees the slot that this decision holds under {@link Algorithm#CONCURRENCY}. Call it in a {@code finally} block. It is safe
     * to repeat, does nothing for a refusal or another algorithm, and does not wait for the store.
     *
     * <p>The slot is also freed if the decision is garbage-collected, so keep the decision for as long as the call runs.
     */
    public void release() {
        if (limit.isConcurrency()) {
            settle(0);
        }
    }

    /** As {@link #await}, but it completes a future and waits on a timer. */
    @SuppressWarnings("FutureReturnValueIgnored") // it only cancels the timer
    void completeAfterDelay(CompletableFuture<Decision> result) {
        if (!allowed) {
            result.completeExceptionally(new RateLimitExceededException(this));
        } else if (delay().isZero()) {
            result.complete(this);
        } else {
            Runnable complete = () -> ContinuationExecutor.INSTANCE.execute(() -> result.complete(this));
            Future<?> timer = Scheduler.system().schedule(complete, delay().toNanos());
            result.whenComplete((decision, cancelled) -> timer.cancel(false));
        }
    }

    CompletableFuture<?> refund() {
        return settleOnce(0);
    }

    private CompletableFuture<?> settleOnce(long actualCost) {
        Receipt receipt = outcome.receipt();
        if (receipt != null && SETTLED.compareAndSet(this, false, true)) {
            if (actualCost != outcome.charged()) {
                return receipt.settle(limit, key, outcome, actualCost);
            }
            receipt.confirm(outcome);
        }
        return completedFuture(null);
    }

    Decision with(UnaryOperator<Outcome> change) {
        return new Decision(policy, limit, key, cost, change.apply(outcome), allowed);
    }

    @Override
    public String toString() {
        return (allowed ? "allowed" : "refused") + " by " + policy().name() + ", remaining " + remaining();
    }
}
