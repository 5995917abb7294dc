package dev.ratelimit.spring.internal.refusal;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.Decision;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.BackgroundThread;
import dev.ratelimit.core.internal.support.LogThrottle;
import dev.ratelimit.spring.RateLimitExceededEvent;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationEventPublisher;

/** Publishes {@link RateLimitExceededEvent}s, at a bounded rate and away from the request's thread. */
public final class RefusalEvents implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(RefusalEvents.class);
    private static final int PER_SECOND = 100;
    private static final int MAX_QUEUED = 1000;

    private final ApplicationEventPublisher publisher;
    private final TimeSource time;

    /** The rate of events bounds this too. */
    private final Cache<Refused, Boolean> reported;

    private final Budget refusals = new Budget();

    /** Bans have their own, so that a flood of refusals cannot hide them. */
    private final Budget bans = new Budget();

    /** Listeners are the application's code. */
    private final @Nullable ClassLoader loader = Thread.currentThread().getContextClassLoader();

    private final LogThrottle failures = new LogThrottle(Duration.ofMinutes(1));
    private final ThreadPoolExecutor thread = new ThreadPoolExecutor(
            1,
            1,
            30,
            TimeUnit.SECONDS,
            new ArrayBlockingQueue<>(MAX_QUEUED),
            BackgroundThread.daemons("rate-limit-events"),
            new ThreadPoolExecutor.DiscardPolicy());

    public RefusalEvents(RateLimiters limiters, ApplicationEventPublisher publisher, TimeSource time) {
        this.publisher = publisher;
        this.time = time;
        reported = Caffeine.newBuilder()
                .expireAfterWrite(Duration.ofMinutes(1))
                .ticker(() -> time.epochMicros() * 1000)
                .executor(Runnable::run)
                .build();
        thread.allowCoreThreadTimeOut(true);
        limiters.onDecision(this::decided);
        limiters.onBan(ban -> {
            if (bans.tryTake(time)) {
                publish(new RateLimitExceededEvent(ban, true));
            }
        });
    }

    private void decided(Decision decision) {
        if (decision.violated() && !decision.policy().shadow()) {
            Refused refused = new Refused(decision.policy().name(), ShortKeys.of(decision.key()));
            // A key that finds the budget spent is not noted, and so gets its event at a later refusal.
            if (reported.getIfPresent(refused) == null
                    && refusals.tryTake(time)
                    && reported.asMap().putIfAbsent(refused, true) == null) {
                publish(new RateLimitExceededEvent(decision, false));
            }
        }
    }

    /** An exception's message may hold the key, so it shows only at DEBUG. */
    private void publish(RateLimitExceededEvent event) {
        thread.execute(() -> {
            try {
                Thread.currentThread().setContextClassLoader(loader);
                publisher.publishEvent(event);
            } catch (RuntimeException e) {
                if (failures.isDue()) {
                    LOG.warn("A listener of RateLimitExceededEvent failed with "
                            + e.getClass().getName() + ". The details are logged at DEBUG.");
                    LOG.debug("The failure in full", e);
                }
            }
        });
    }

    @Override
    public void close() {
        thread.shutdownNow();
    }

    private record Refused(String policy, String key) {}

    /** How many events may still be published in the current second. */
    private static final class Budget {

        private long second;
        private int left;

        synchronized boolean tryTake(TimeSource time) {
            long now = time.epochMicros() / 1_000_000;
            if (now != second) {
                second = now;
                left = PER_SECOND;
            }
            if (left == 0) {
                return false;
            }
            left--;
            return true;
        }
    }
}
