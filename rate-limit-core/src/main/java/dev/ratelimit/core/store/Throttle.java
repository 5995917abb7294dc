package dev.ratelimit.core.store;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Lets a recurring log message through once in a while. */
public final class Throttle {

    private final long intervalNanos;
    private final AtomicLong next = new AtomicLong(System.nanoTime());

    public Throttle(Duration interval) {
        intervalNanos = interval.toNanos();
    }

    /** True on the first call, and then at most once in each interval. */
    public boolean isDue() {
        long now = System.nanoTime();
        long due = next.get();
        return now - due >= 0 && next.compareAndSet(due, now + intervalNanos);
    }
}
