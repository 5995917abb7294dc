package dev.ratelimit.core.internal.support;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Lets a recurring log message through once in a while. */
public final class LogThrottle {

    private final long intervalNanos;
    private final long headStartNanos;
    private final AtomicLong next;

    public LogThrottle(Duration interval) {
        this(interval, 1);
    }

    /** After a quiet time, up to {@code burst} messages may come at once. */
    public LogThrottle(Duration interval, int burst) {
        intervalNanos = interval.toNanos();
        headStartNanos = (burst - 1) * intervalNanos;
        next = new AtomicLong(System.nanoTime() - headStartNanos);
    }

    /** True on the first call, and in the long run at most once in each interval. */
    public boolean isDue() {
        long now = System.nanoTime();
        long due = next.get();
        long overdue = now - due;
        return overdue >= 0 && next.compareAndSet(due, now - Math.min(overdue, headStartNanos) + intervalNanos);
    }
}
