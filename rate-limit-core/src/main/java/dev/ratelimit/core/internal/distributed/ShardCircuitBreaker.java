package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.support.LogThrottle;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;

/**
 * Which lanes are up. One failure only makes a lane suspect, however many callers it hits; the lane is down when a call
 * that began after that fails too. It is up again when a probe has been charged.
 */
final class ShardCircuitBreaker {

    enum State {
        UP,
        SUSPECT,
        DOWN
    }

    private static final System.Logger LOG = System.getLogger(DistributedStore.class.getName());
    private static final Pattern LASTING_FAULT = Pattern.compile(
            "WRONGPASS|NOAUTH|NOPERM|\\bACL\\b|\\bAUTH\\b|user executing the script|SSLHandshake|unknown command");

    private final AtomicReferenceArray<State> lanes;
    private final LogThrottle lastingFaults = new LogThrottle(Duration.ofMinutes(5));
    private final ReentrantLock lock = new ReentrantLock();
    /** A Redis that comes and goes must not fill the log. */
    private final LogThrottle announcements = new LogThrottle(Duration.ofMinutes(1), 5);

    private volatile int lanesDown;
    private boolean announced;

    ShardCircuitBreaker(int laneCount) {
        lanes = new AtomicReferenceArray<>(
                Collections.nCopies(laneCount, State.UP).toArray(State[]::new));
    }

    State of(int lane) {
        return lanes.get(lane);
    }

    boolean isDegraded() {
        return lanesDown > 0;
    }

    void succeeded(int lane) {
        if (lanes.get(lane) == State.SUSPECT) {
            lanes.compareAndSet(lane, State.SUSPECT, State.UP);
        }
    }

    /** Reports the failure of a call that began when its lane was in the given state. */
    void failed(int lane, State before, Throwable failure) {
        if (before == State.UP) {
            LOG.log(Level.DEBUG, "A call to Redis failed", failure);
            lanes.compareAndSet(lane, State.UP, State.SUSPECT);
            return;
        }
        lock.lock();
        try {
            boolean began = lanes.compareAndSet(lane, State.SUSPECT, State.DOWN) && addLanesDown(1) == 1;
            if (began) {
                announced = announcements.isDue();
            }
            String cause = describe(failure);
            if (LASTING_FAULT.matcher(cause).find() && lastingFaults.isDue()) {
                announced = true;
                LOG.log(
                        Level.ERROR,
                        "Redis rejects the rate limiter, so limits are not shared until this is mended: {0}",
                        cause);
            } else if (began && announced) {
                LOG.log(Level.WARNING, "Redis is out of reach, so limits are not shared until it is back: {0}", cause);
            }
        } finally {
            lock.unlock();
        }
    }

    /** Reports a probe's success, and tells whether it ended the lane's outage. */
    boolean recovered(int lane) {
        lock.lock();
        try {
            boolean wasDown = lanes.getAndSet(lane, State.UP) == State.DOWN;
            if (wasDown && addLanesDown(-1) == 0 && announced) {
                LOG.log(Level.INFO, "Redis is back, and limits are shared again");
            }
            return wasDown;
        } finally {
            lock.unlock();
        }
    }

    private int addLanesDown(int change) {
        int count = lanesDown + change;
        lanesDown = count;
        return count;
    }

    private static String describe(Throwable failure) {
        Throwable root = failure;
        for (int depth = 0;
                depth < 20
                        && root.getCause() != null
                        && !LASTING_FAULT.matcher(root.getClass().getName()).find();
                depth++) {
            root = root.getCause();
        }
        return root instanceof TimeoutException ? "no answer within rate-limit.redis.timeout" : root.toString();
    }
}
