package dev.ratelimit.spring.internal.admission;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.spring.internal.caller.RequestView;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The usual way to admit a call: it is decided once, and then waits out the delay that its policies give it. */
final class WithinMaxWait implements WaitStrategy {

    private final RuleClaims claims;
    private final @Nullable RequestView cancelledByDisconnect;
    private Admission held = Admission.NONE;

    WithinMaxWait(RuleClaims claims, @Nullable RequestView cancelledByDisconnect) {
        this.claims = claims;
        this.cancelledByDisconnect = cancelledByDisconnect;
    }

    /** The permit is taken before the decision, because a leaky bucket's charge cannot be refunded. */
    @Override
    public Step start(WaitPermit permit) {
        if (claims.isEmpty()) {
            return Admission.NONE;
        }
        return claims.mayWait() && permit.tryAcquire(claims.holders())
                ? new Step.Decide(claims, this::hold)
                : new Step.Decide(claims.withoutWaiting(), admission -> admission);
    }

    private Step hold(Admission admission) {
        Duration delay = admission.slowest().delay();
        if (delay.isZero()) {
            return admission;
        }
        held = admission;
        claims.leavePlaces();
        if (cancelledByDisconnect != null) {
            cancelledByDisconnect.watchForDisconnect();
        }
        return new Step.Wait(delay, () -> admission);
    }

    /** The refusal of a call whose thread has its interrupt flag set. It comes from the policy that held the call. */
    Admission interrupted() {
        Decision slowest = held.slowest();
        try {
            slowest.await();
        } catch (RateLimitExceededException refusal) {
            return held.replacing(slowest, refusal.decision());
        }
        throw new IllegalStateException("The thread is not interrupted");
    }
}
