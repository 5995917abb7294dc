package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.support.LogThrottle;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.regex.Pattern;

/** Logs the start and the end of outages. {@link #down} and {@link #up} are called under the circuit breaker's lock. */
final class OutageLog {

    private static final System.Logger LOG =
            System.getLogger("dev.ratelimit.core.internal.distributed.DistributedStore");

    /** Faults in the set-up, which no retry can cure. */
    private static final Pattern LASTING_FAULT = Pattern.compile(
            "WRONGPASS|NOAUTH|NOPERM|\\bACL\\b|\\bAUTH\\b|user executing the script|SSLHandshake|unknown command");

    private final LogThrottle errors = new LogThrottle(Duration.ofMinutes(5));

    /** A Redis that comes and goes must not fill the log. */
    private final LogThrottle warnings = new LogThrottle(Duration.ofMinutes(1), 5);

    private boolean down;
    private boolean logged;

    void callFailed(Throwable failure) {
        LOG.log(Level.DEBUG, "A call to Redis failed", failure);
    }

    /** Called for the failure that starts an outage, and for each one during it. */
    void down(Throwable failure) {
        boolean begins = !down;
        down = true;
        String cause = describe(failure);
        if (LASTING_FAULT.matcher(cause).find() && errors.isDue()) {
            logged = true;
            LOG.log(
                    Level.ERROR,
                    "Redis rejects the rate limiter, so limits are not shared until this is fixed: {0}",
                    cause);
        } else if (begins && warnings.isDue()) {
            logged = true;
            LOG.log(Level.WARNING, "Redis is out of reach, so limits are not shared until it is back: {0}", cause);
        }
    }

    void up() {
        if (logged) {
            LOG.log(Level.INFO, "Redis is back, and limits are shared again");
        }
        down = false;
        logged = false;
    }

    /** The root cause, or the first one on the way whose type already names the fault. */
    private static String describe(Throwable failure) {
        Throwable root = failure;
        for (int depth = 0;
                depth < 20
                        && root.getCause() != null
                        && !LASTING_FAULT.matcher(root.getClass().getName()).find();
                depth++) {
            root = root.getCause();
        }
        return root instanceof BackendFailure ? String.valueOf(root.getMessage()) : root.toString();
    }
}
