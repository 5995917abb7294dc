package dev.ratelimit.spring.internal.method;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import dev.ratelimit.spring.internal.rule.RuleResults;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;

/**
 * Has a message listener wait until it is admitted, since a refusal would count as a failure and cost it the message.
 * The wait ends early only when the application stops, or when the container takes the message back.
 */
public final class ListenerEnforcer implements SmartLifecycle {

    /** It asks again at least this often, so that it notices a shutdown, a reset or a new limit. */
    private static final Duration MAX_SLEEP = Duration.ofSeconds(1);

    private final RateLimiters limiters;
    private final Redelivery redelivery;
    private volatile boolean stopping;

    public ListenerEnforcer(RateLimiters limiters, Redelivery redelivery) {
        this.limiters = limiters;
        this.redelivery = redelivery;
    }

    /** Returns null if no rule applies to the message. */
    @Nullable
    RuleResults enforce(Supplier<@Nullable RuleClaims> evaluation) {
        for (RuleClaims claims = evaluation.get(); claims != null; claims = evaluation.get()) {
            RuleResults results;
            try {
                results = claims.tryAcquireCapped(limiters);
            } catch (RateLimiterUnavailableException unavailable) {
                sleep(MAX_SLEEP, unavailable);
                continue;
            }
            if (results.allowed()) {

                return results;
            }
            RateLimitExceededException refusal = results.refusal();
            Decision decision = refusal.decision();
            // A limit of 0 pauses the listener, as during an incident. Only a cost that failed can never be admitted.
            sleep(
                    decision.policy().limit() == 0
                            ? MAX_SLEEP
                            : decision.retryAfter().orElseThrow(() -> refusal),
                    refusal);
        }
        return null;
    }

    private void sleep(Duration wait, RuntimeException refusal) {
        Duration sleep = wait.compareTo(MAX_SLEEP) < 0 ? wait : MAX_SLEEP;
        if (redelivery.takeBackInsteadOf(sleep)) {
            throw refusal;
        }
        try {
            TimeUnit.NANOSECONDS.sleep(sleep.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        if (stopping || Thread.currentThread().isInterrupted()) {
            redelivery.takeBackInsteadOf(Duration.ofDays(1));
            throw refusal;
        }
    }

    @Override
    public void start() {
        stopping = false;
    }

    @Override
    public void stop() {
        stopping = true;
    }

    @Override
    public boolean isRunning() {
        return !stopping;
    }

    /** For a container whose thread must not wait long. */
    @FunctionalInterface
    public interface Redelivery {

        /** Returns true if this thread's container will answer the refusal by delivering the message again. */
        boolean takeBackInsteadOf(Duration sleep);
    }
}
