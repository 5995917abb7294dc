package dev.ratelimit.spring.internal.rule;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.Collections;
import java.util.Set;
import java.util.function.Predicate;
import org.springframework.context.SmartLifecycle;

/**
 * The calls whose cost is not settled yet. A shutdown settles them at what they have used so far, because the server may
 * report their end only after the store has closed.
 */
public final class RunningCalls {

    /** After the graceful wait, and before the server stops and discards its requests with their attributes. */
    private static final int JUST_BEFORE_THE_SERVER = SmartLifecycle.DEFAULT_PHASE - 1536;

    /** After the executors have stopped, and before the Redis store does. */
    private static final int JUST_BEFORE_THE_STORE = 2;

    /** Weak, since a call that is abandoned never reports its end. */
    private final Set<CallCompletion> calls = Collections.newSetFromMap(Caffeine.newBuilder()
            .weakKeys()
            .executor(Runnable::run)
            .<CallCompletion, Boolean>build()
            .asMap());

    RuleResults track(RuleResults results) {
        CallCompletion call = results.completion();
        if (call != null && call.settles() && results.allowed()) {
            call.whenDone(() -> calls.remove(call));
            calls.add(call);
        }
        return results;
    }

    /** Settles the calls that end with their response. */
    public SmartLifecycle settleRequests() {
        return new SettleOnStop(JUST_BEFORE_THE_SERVER, call -> !call.endsWithMethod());
    }

    /** Settles all calls that are still open. */
    public SmartLifecycle settleTheRest() {
        return new SettleOnStop(JUST_BEFORE_THE_STORE, call -> true);
    }

    private final class SettleOnStop implements SmartLifecycle {

        private final int phase;
        private final Predicate<CallCompletion> which;
        private volatile boolean running;

        SettleOnStop(int phase, Predicate<CallCompletion> which) {
            this.phase = phase;
            this.which = which;
        }

        @Override
        public void start() {
            running = true;
        }

        @Override
        public void stop() {
            running = false;
            calls.stream().filter(which).forEach(call -> call.methodCancelled(true));
        }

        @Override
        public boolean isRunning() {
            return running;
        }

        @Override
        public int getPhase() {
            return phase;
        }
    }
}
