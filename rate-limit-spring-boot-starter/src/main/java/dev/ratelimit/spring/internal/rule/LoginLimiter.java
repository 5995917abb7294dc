package dev.ratelimit.spring.internal.rule;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimitExceededException;
import dev.ratelimit.core.RateLimiter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Enforces the {@code failed-logins} policies. Only a wrong password is charged, after it has been checked.
 *
 * <p>So that parallel guesses cannot get past the limit, a check starts only while fewer checks are running on its key
 * than the key has failures left. Any other attempt waits to see how the running ones end. The store is read outside the
 * lock, so each key also counts its failures, and an attempt subtracts those that happened since it read the store.
 */
public final class LoginLimiter {

    private static final Duration MAX_WAIT = Duration.ofSeconds(5);

    private final List<Rule> rules;
    private final UserResolver users;
    private final WaitPermits permits;
    private final ReentrantLock lock = new ReentrantLock(true);
    private final Condition checkEnded = lock.newCondition();

    /** It holds only the keys that have an attempt in progress. */
    private final Map<List<String>, Activity> activities = new HashMap<>();

    public LoginLimiter(List<Rule> rules, UserResolver users, WaitPermits permits) {
        this.rules = rules;
        this.users = users;
        this.permits = permits;
    }

    /**
     * Returns when the password may be checked. The caller must then end the attempt.
     *
     * @throws RateLimitExceededException if it may not be checked
     */
    public Attempt begin(String username, @Nullable RequestView request) {
        ExpressionRoot root = new ExpressionRoot(request, users, (rule, name) -> null);
        root.setUsername(Usernames.fold(username));
        List<Counter> counters = new ArrayList<>();
        for (Rule rule : rules) {
            String key = rule.applies(root) ? rule.key(root) : null;
            if (key != null) {
                counters.add(new Counter(rule.limiter(root), key));
            }
        }
        Attempt attempt = new Attempt(counters, root.addressKey());
        try {
            attempt.awaitTurn();
            return attempt;
        } catch (RuntimeException refused) {
            attempt.end(false);
            throw refused;
        }
    }

    private void locked(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            lock.unlock();
        }
    }

    /** One attempt to log in. */
    public final class Attempt {

        private final List<Counter> all;
        private final List<Counter> enforced;
        private final Set<WaitPermits.Holder> holders = new HashSet<>();
        private boolean hasPermit;
        private boolean running;

        private Attempt(List<Counter> counters, @Nullable String address) {
            all = counters;
            enforced = counters.stream()
                    .filter(counter -> !counter.limiter.policy().shadow())
                    .toList();
            enforced.forEach(counter -> holders.add(new WaitPermits.Holder(
                    WaitPermits.Kind.POLICY, counter.limiter.policy().name())));
            if (address != null) {
                holders.add(new WaitPermits.Holder(WaitPermits.Kind.CLIENT, address));
            }
            locked(() -> enforced.forEach(Counter::open));
        }

        private void awaitTurn() {
            long deadline = System.nanoTime() + MAX_WAIT.toNanos();
            try {
                while (!running) {
                    locked(() -> enforced.forEach(Counter::noteFailures));
                    enforced.forEach(Counter::readStore);
                    refuseIfUsedUp();
                    locked(() -> awaitRoom(deadline));
                }
            } finally {
                if (hasPermit) {
                    permits.release(holders);
                }
            }
        }

        private void refuseIfUsedUp() {
            enforced.stream()
                    .filter(counter -> !counter.stored().allowed())
                    .map(Counter::reportRefusal)
                    .max(RuleResults.BY_RETRY_AFTER)
                    .ifPresent(decision -> {
                        throw new RateLimitExceededException(decision);
                    });
        }

        /** Returns without running if other attempts have used up what was left. The store is then read again. */
        private void awaitRoom(long deadline) {
            while (enforced.stream().allMatch(counter -> counter.left() > 0)) {
                Counter busy =
                        enforced.stream().filter(Counter::isBusy).findFirst().orElse(null);
                if (busy == null) {
                    enforced.forEach(counter -> counter.activity.running++);
                    running = true;
                    return;
                }
                hasPermit = hasPermit || permits.tryAcquire(holders);
                if (!hasPermit || !awaitCheck(deadline)) {
                    throw new RateLimitExceededException(busy.stored());
                }
            }
        }

        @SuppressWarnings("WaitNotInLoop") // awaitRoom has the loop
        private boolean awaitCheck(long deadline) {
            try {
                return checkEnded.awaitNanos(deadline - System.nanoTime()) > 0;
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return false;
            }
        }

        /** Charges a wrong password, and only then lets the next attempt in. */
        public void end(boolean wrongPassword) {
            try {
                if (wrongPassword) {
                    all.forEach(counter -> counter.limiter.tryAcquire(counter.key));
                }
            } finally {
                locked(() -> {
                    enforced.forEach(counter -> counter.close(running, wrongPassword));
                    checkEnded.signalAll();
                });
            }
        }
    }

    /** What this instance is doing on one key of one policy. The lock guards it. */
    private static final class Activity {
        int attempts;
        int running;
        long failures;
    }

    /** One attempt's view of one key. */
    private final class Counter {

        final RateLimiter limiter;
        final String key;
        Activity activity = new Activity();
        private long failuresBeforeRead;
        private @Nullable Decision stored;

        Counter(RateLimiter limiter, String key) {
            this.limiter = limiter;
            this.key = key;
        }

        void open() {
            activity = activities.computeIfAbsent(id(), absent -> activity);
            activity.attempts++;
        }

        void close(boolean wasRunning, boolean failed) {
            activity.running -= wasRunning ? 1 : 0;
            activity.failures += failed ? 1 : 0;
            if (--activity.attempts == 0) {
                activities.remove(id());
            }
        }

        void noteFailures() {
            failuresBeforeRead = activity.failures;
        }

        void readStore() {
            stored = limiter.peek(key);
        }

        Decision stored() {
            return requireNonNull(stored);
        }

        long left() {
            long inStore = stored().unlimited() ? Long.MAX_VALUE : Math.max(1, stored().remaining());
            return inStore - (activity.failures - failuresBeforeRead);
        }

        boolean isBusy() {
            return activity.running >= left();
        }

        /** A peek reaches no metrics or listeners, so the refusal is decided once more, and never stays charged. */
        Decision reportRefusal() {
            limiter.refund(limiter.tryAcquire(key));
            return stored();
        }

        private List<String> id() {
            return List.of(limiter.policy().name(), key);
        }
    }
}
