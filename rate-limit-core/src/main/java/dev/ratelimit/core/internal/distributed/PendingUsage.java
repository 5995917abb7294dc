package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.Limit;

/**
 * What this instance has admitted for one client and not yet sent. It keeps two windows apart, since a window's counter
 * needs no older ones. Guarded by its view's lock until it is sent, and the receipt of the charges in it.
 */
public final class PendingUsage {

    final CachedCounter view;

    /** That of the latest charge. */
    Limit limit;

    /** How many times over the view counts these charges: once, or in an outage once for each instance. */
    long scale = 1;

    private long older;
    private long olderAt;
    private long newer;
    private long newerAt;

    PendingUsage(CachedCounter view, Limit limit) {
        this.view = view;
        this.limit = limit;
    }

    public long older() {
        return older;
    }

    public long olderAt() {
        return olderAt;
    }

    public long newer() {
        return newer;
    }

    public long newerAt() {
        return newerAt;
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

    void addAll(PendingUsage other) {
        add(other.olderAt, other.older);
        add(other.newerAt, other.newer);
        scale = Math.max(scale, other.scale);
    }

    void remove(long time, long cost) {
        long window = limit.windowStart(time);
        if (window == limit.windowStart(newerAt)) {
            newer = Math.max(0, newer - cost);
        } else if (window == limit.windowStart(olderAt)) {
            older = Math.max(0, older - cost);
        }
    }

    /** Forgets the oldest usage beyond an amount. Windows need no help: Redis drops what names an ended one. */
    void keepAtMost(long most) {
        if (!hasWindows()) {
            newer = Math.min(newer, most);
            older = Math.min(older, most - newer);
        }
    }

    private boolean hasWindows() {
        return limit.algorithm() == Algorithm.FIXED_WINDOW || limit.algorithm() == Algorithm.SLIDING_WINDOW_COUNTER;
    }

    private long capped(long usage) {
        return Math.min(usage, limit.largestUsage());
    }
}
