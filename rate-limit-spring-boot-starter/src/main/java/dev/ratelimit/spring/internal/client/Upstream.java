package dev.ratelimit.spring.internal.client;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.springframework.http.HttpHeaders;

/** The calls to one host under one policy and key. A pause blocks a key that names the host, so other hosts are not affected. */
final class Upstream {

    final RateLimiter limiter;
    private final String key;
    private final String pauseKey;
    private final Traffic traffic;

    Upstream(RateLimiter limiter, String key, Host host, Function<String, Traffic> traffic) {
        this.limiter = limiter;
        this.key = key;
        pauseKey = key + " at " + host;
        this.traffic = traffic.apply(limiter.policy().name() + " " + pauseKey);
    }

    /** The key whose block lasts longer: that of the pause, or the call's own. */
    String blockedKey() {
        return limiter.blockedFor(key).compareTo(limiter.blockedFor(pauseKey)) > 0 ? key : pauseKey;
    }

    Duration pause() {
        return limiter.blockedFor(blockedKey());
    }

    /** Gives a waiting call its turn after the pause, so that the calls do not all resume at once. Times are in nanoseconds. */
    long takeTurn(long pauseEnds, long latest, int instances) {
        Policy policy = limiter.policy();
        long interval = policy.period().toNanos() / Math.max(1, policy.limit()) * instances;
        synchronized (traffic) {
            long turn = Math.min(latest - pauseEnds, Math.max(0, traffic.nextTurn - pauseEnds)) + pauseEnds;
            traffic.nextTurn = turn + interval;
            return turn;
        }
    }

    void callStarted() {
        traffic.running.incrementAndGet();
    }

    void callFailed() {
        traffic.running.decrementAndGet();
    }

    void callAnswered(int status, HttpHeaders headers) {
        Duration pause = UpstreamPause.of(status, headers, traffic.running.decrementAndGet(), Instant.now());
        if (!pause.isZero()) {
            try {
                limiter.block(pauseKey, pause);
            } catch (IllegalStateException tooManyBlocks) {
                // The caller must still get its response, and the policy's own limit still holds.
            }
        }
    }

    /** What the calls of this instance to one upstream share. */
    static final class Traffic {

        private final AtomicInteger running = new AtomicInteger();
        private long nextTurn = System.nanoTime();
    }
}
