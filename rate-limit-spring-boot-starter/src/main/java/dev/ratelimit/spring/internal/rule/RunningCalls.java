package dev.ratelimit.spring.internal.rule;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.Collections;
import java.util.Set;
import org.springframework.context.SmartLifecycle;

/**
 * The calls whose cost is not settled yet. A shutdown settles them at what they have used so far, because the server may
 * report their end only after the store has closed.
 */
public final class RunningCalls implements SmartLifecycle {

    /** After the web server and the executors have stopped, and before the Redis store does. */
    private static final int JUST_BEFORE_THE_STORE = 2;

    /** Weak, since a call that is abandoned never reports its end. */
    private final Set<CallCompletion> calls = Collections.newSetFromMap(Caffeine.newBuilder()
            .weakKeys()
            .executor(Runnable::run)
            .<CallCompletion, Boolean>build()
            .asMap());

    private volatile boolean running;

    RuleResults track(RuleResults results) {
        CallCompletion call = results.completion();
        if (call != null && call.settles() && results.allowed()) {
            call.whenDone(() -> calls.remove(call));
            calls.add(call);
        }
        return results;
    }

    @Override
    public void start() {
        running = true;
    }

    @Override
    public void stop() {
        running = false;
        calls.forEach(call -> call.methodCancelled(true));
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return JUST_BEFORE_THE_STORE;
    }
}
