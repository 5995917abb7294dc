package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.support.Varints;
import java.nio.ByteBuffer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * What this instance has admitted for one counter by itself, and has not yet put into a report. It has a newer and an
 * older part, so that Redis can add each to the window that it was admitted in. No algorithm needs a third window. The
 * counter's lock guards it.
 */
final class PendingUsage {

    /** The highest limit among its charges. Under a lower one, Redis might cap the usage and so lose part of it. */
    Limit limit;

    /** How many times the cached counter has counted each of these charges: once, or in an outage once for each instance. */
    long scale = 1;

    /** The report that it has become, or null while it is still pending. */
    Adjustment.@Nullable UsageReport report;

    /** When Redis acknowledged that report. Until then, it is later than any clock. */
    volatile long acknowledgedAt = Long.MAX_VALUE;

    private long older;
    private long olderAt;
    private long newer;
    private long newerAt;

    PendingUsage(Limit limit) {
        this.limit = limit;
    }

    long total() {
        return older + newer;
    }

    void add(long time, long cost) {
        long window = limit.windowStart(time);
        if (window > newerAt) {
            older = hasWindows() ? newer : capped(older + newer);
            olderAt = newerAt;
            newer = 0;
        }
        if (window + limit.period() > newerAt) {
            newer = capped(newer + cost);
            newerAt = Math.max(newerAt, time);
        } else if (!hasWindows() || window + limit.period() > olderAt) {
            older = capped((hasWindows() && window > olderAt ? 0 : older) + cost);
            olderAt = Math.max(olderAt, time);
        }
    }

    void remove(long time, long cost) {
        long window = limit.windowStart(time);
        if (window == limit.windowStart(newerAt)) {
            newer = Math.max(0, newer - cost);
        } else if (window == limit.windowStart(olderAt)) {
            older = Math.max(0, older - cost);
        }
    }

    /** Drops the oldest usage beyond an amount. Windows do not need this, because Redis ignores those that have ended. */
    void keepAtMost(long most) {
        if (!hasWindows()) {
            newer = Math.min(newer, most);
            older = Math.min(older, most - newer);
        }
    }

    void becomeReport(long sequence, boolean detached) {
        report = new Adjustment.UsageReport(limit, sequence, older, olderAt, newer, newerAt, detached);
    }

    void write(ByteBuffer out) {
        limit.writeRate(out);
        LongStream.of(scale, older, olderAt, newer, newerAt).forEach(number -> Varints.write(out, number));
    }

    /** Reads what {@link #write} wrote for some plan of the given limit's policy. */
    static PendingUsage read(ByteBuffer in, Limit ofPolicy) {
        PendingUsage usage = new PendingUsage(ofPolicy.readRate(in));
        usage.scale = Varints.read(in);
        usage.older = Varints.read(in);
        usage.olderAt = Varints.read(in);
        usage.newer = Varints.read(in);
        usage.newerAt = Varints.read(in);
        return usage;
    }

    private boolean hasWindows() {
        return limit.algorithm() == Algorithm.FIXED_WINDOW || limit.algorithm() == Algorithm.SLIDING_WINDOW_COUNTER;
    }

    private long capped(long usage) {
        return Math.min(usage, limit.maxUsage());
    }
}
