package dev.ratelimit.core.internal.distributed.cache;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.algorithm.Charge;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.backend.Adjustment;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.distributed.health.CallGroup;
import dev.ratelimit.core.internal.store.CounterEntry;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.HashedKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * This instance's copy of one shared counter. The entry's lock guards all of it, and its times are by the backend's clock.
 *
 * <p>Its state is always the latest state that the backend has shown, plus whatever this instance has admitted that the
 * backend has not yet acknowledged. That holds because a local charge is added to the state and to the pending usage
 * together, pending usage leaves only as a report, a report stays here until a reply acknowledges it, and {@link #update}
 * adds all that is still unacknowledged to each new state. The copy lacks only what other instances have used since. So it
 * can refuse by itself while it is fresh, and can admit by itself as much as the tolerance allows.
 */
public final class CachedCounter extends CounterEntry {

    /**
     * How long the copy may refuse without asking the backend, which is also how long another instance's reset takes to
     * show.
     */
    private static final long FRESH_MICROS = 1_000_000;

    /** How long after an update a little pending usage may wait for more. */
    private static final long REPORT_WAIT_MICROS = 2_000_000;

    private static final long NEVER_UPDATED = Long.MIN_VALUE / 2;

    /** With this many reports unacknowledged, further usage stays pending. */
    private static final int MAX_REPORTS = 8;

    private static final int HAS_SHARE = 1;
    private static final int USAGE_KNOWN = 2;

    private static final AtomicLong REPORT_SEQUENCE = new AtomicLong();

    public final HashedKey key;

    /** Whether it is in the {@link FlushQueue}. */
    boolean queued;

    /** Whether someone waits to see the pending usage written back. */
    boolean reportAwaited;

    /** Whether it is in no cache, and exists only to report usage from the archive. */
    boolean detached;

    /** Null unless the fallback has charged it since the backend last updated it. */
    @Nullable
    Share share;

    /** How many requests the fallback has decided that the backend may yet turn out to have charged. */
    int awaitedReplies;

    /** The group of the last command that was sent to decide on it, until that has ended. */
    public @Nullable CallGroup<List<Outcome>> group;

    private @Nullable PendingUsage pending;
    private List<PendingUsage> reports = List.of();
    private @Nullable CompletableFuture<?> settlements;
    private long updatedAt = NEVER_UPDATED;
    private long updateSequence;
    private @Nullable Limit refusedUnder;
    private long refusedCost;
    private long exactUntil;

    public CachedCounter(String key, Limit limit, CounterState state, ByteBuffer unreported) {
        super(state);
        if (unreported.hasRemaining()) {
            this.key = new HashedKey(unreported.getLong(), unreported.getLong());
            int flags = unreported.get();
            pending = PendingUsage.read(unreported, limit);
            if ((flags & HAS_SHARE) != 0) {
                share = new Share((flags & USAGE_KNOWN) != 0, pending.total(), pending.copies());
            }
        } else {
            this.key = HashedKey.of(key);
        }
    }

    @Override
    protected void writeUnreported(ByteBuffer out) {
        if (pending != null) {
            int flags = share == null ? 0 : HAS_SHARE | (share.usageKnown ? USAGE_KNOWN : 0);
            out.putLong(key.high()).putLong(key.low()).put((byte) flags);
            pending.write(out);
        }
    }

    boolean wasUpdated() {
        return updatedAt != NEVER_UPDATED;
    }

    boolean isFresh(long now) {
        return Math.abs(now - updatedAt) < FRESH_MICROS;
    }

    /** Whether the backend has just refused a request under this limit, and would still refuse this one. */
    boolean remembersRefusal(Limit limit, long now, long cost) {
        return Objects.equals(refusedUnder, limit)
                && isExactFor(now, cost)
                && isFresh(now)
                && unacknowledged() == 0
                && !state.fits(limit, now, cost);
    }

    /** The wait that the last state from the backend shows, or 0 if there is none to go by. */
    long leastWait(Limit limit, long now, long cost) {
        return wasUpdated() && isExactFor(now, cost)
                ? state.leastWait(limit, now, cost, share == null ? 0 : share.copies)
                : 0;
    }

    /** Only a log has an {@code exactUntil}. The backend sends just enough of a log to answer the cost that was asked for. */
    private boolean isExactFor(long now, long cost) {
        return exactUntil == 0 || (now < exactUntil && cost == refusedCost);
    }

    /** The share in the present outage. If it is a new one, the client's usage counts as known if it was seen since then. */
    Share currentShare(long since) {
        if (share != null && (hasUsageToReport() || state.asOf() >= since)) {
            return share;
        }
        long seenAt = wasUpdated() || pending != null ? updatedAt : state.asOf(); // the archive keeps only the latter
        return new Share(seenAt >= since, 0, share == null ? 0 : share.copies);
    }

    /** Notes that the fallback decides this concurrency counter, whose state needs no estimate. */
    public void useShareOfSlots() {
        share = share != null ? share : new Share(true, 0, 0);
    }

    /** The usage that this instance has admitted and the backend may not have. */
    long unacknowledged() {
        long total = pending == null ? 0 : pending.total();
        for (int i = 0; i < reports.size(); i++) {
            total += reports.get(i).total();
        }
        return total;
    }

    /** Adds what the backend may lack, as far as it still counts, to the total of its policy. */
    void addUnacknowledgedTo(Map<String, Long> totals, long now) {
        PendingUsage some = pending != null || reports.isEmpty() ? pending : reports.get(0);
        if (some != null && unacknowledged() > 0 && state.replenishedAt(some.limit) > now) {
            totals.merge(some.limit.policy(), unacknowledged(), Long::sum);
        }
    }

    boolean hasUsageToReport() {
        return pending != null || !reports.isEmpty();
    }

    /** The pending usage, to which the caller is about to add a charge under this limit. */
    PendingUsage pendingUsage(Limit limit) {
        if (pending == null) {
            pending = new PendingUsage(limit);
        }
        pending.chargeUnder(limit);
        return pending;
    }

    /** Takes back the unused part of a local charge, or returns false if it has already gone into a report. */
    boolean withdraw(PendingUsage chargedTo, Limit limit, long now, Charge charge, long unused) {
        if (chargedTo != pending) {
            return false;
        }
        chargedTo.remove(charge.at(), unused);
        state.refund(limit, now, charge.times(chargedTo.scale), unused * chargedTo.scale);
        if (share != null) {
            share.admitted = Math.max(0, share.admitted - unused);
        }
        return true;
    }

    /**
     * The settlements that are on their way to the backend, which the next decision must wait for. It is null if there are
     * none.
     */
    @Nullable
    public CompletableFuture<?> settlementsInFlight() {
        if (settlements != null && settlements.isDone()) {
            settlements = null;
        }
        return settlements;
    }

    /**
     * The group that an acquire may join, since nothing has to reach the backend before it. This needs no lock, because only
     * what has happened before the acquire matters.
     */
    public @Nullable CallGroup<List<Outcome>> groupToJoin() {
        return settlements == null && pending == null && reports.isEmpty() ? group : null;
    }

    public void addSettlement(CompletableFuture<?> settlement) {
        CompletableFuture<?> earlier = settlementsInFlight();
        settlements = earlier == null ? settlement : CompletableFuture.allOf(earlier, settlement);
    }

    /** Leaves a local charge out of the next report, because the backend has made that charge too. */
    void cancelPending(Outcome charge) {
        if (pending != null) {
            pending.remove(charge.chargedAt(), charge.charged());
        }
    }

    /**
     * Whether the next report may wait, so that it covers more requests. The share bounds the unreported usage however long
     * that takes. A copy that is out of date reports at once, since its client may have spent the limit elsewhere.
     */
    boolean mayPostponeReport(long now, int instances) {
        return pending != null
                && reports.isEmpty()
                && share == null
                && !reportAwaited
                && pending.total() < pending.limit.tolerance() / instances / 4
                && Math.abs(now - updatedAt) < REPORT_WAIT_MICROS;
    }

    /** Whether the pending usage must stay where it is for now. */
    boolean holdsPendingBack() {
        return awaitedReplies > 0 || reports.size() >= MAX_REPORTS;
    }

    /**
     * Turns the pending usage into a report, and returns all the reports that the backend has not acknowledged, oldest
     * first.
     */
    List<Adjustment> reportsToSend(long now) {
        if (pending != null && !holdsPendingBack()) {
            if (share != null) {
                // What has refilled during a long outage is no longer owed.
                pending.keepAtMost((state.used(pending.limit, now) + pending.scale - 1) / pending.scale);
            }
            pending.becomeReport(REPORT_SEQUENCE.incrementAndGet(), detached);
            reports = new ArrayList<>(reports);
            reports.add(pending);
            pending = null;
            reportAwaited = false;
        }
        List<Adjustment> unacknowledged = new ArrayList<>(reports.size());
        reports.forEach(usage -> unacknowledged.add(requireNonNull(usage.report)));
        return unacknowledged;
    }

    void acknowledge(List<Adjustment> applied, long now) {
        if (!reports.isEmpty()) {
            for (PendingUsage usage : reports) {
                if (applied.contains(usage.report)) {
                    usage.acknowledgedAt = now;
                }
            }
            reports.removeIf(usage -> usage.acknowledgedAt <= now);
            reports = reports.isEmpty() ? List.of() : reports;
        }
    }

    /** Takes over the state in a reply, unless a later reply has overtaken it. */
    void update(Command command, int step, Reply reply) {
        boolean overtaken = reply.now() < updatedAt || (reply.now() == updatedAt && reply.sequence() < updateSequence);
        if (overtaken && isFresh(reply.now())) {
            return;
        }
        CounterRequest request = command.steps().get(step).request();
        if (request.limit().isConcurrency()) {
            share = null;
            return; // its state counts only this instance's calls, and a refusal may end at any moment
        }
        updatedAt = reply.now();
        updateSequence = reply.sequence();
        state = reply.finalState(step, request);
        state.add(
                request.limit(),
                updatedAt,
                Math.min(unacknowledged(), request.limit().maxUsage()));
        share = null;

        boolean asked = command.operation() == Operation.ACQUIRE
                || (command.operation() == Operation.PEEK && request.cost() > 0);
        refusedUnder = asked && reply.refusedAny(step) ? request.limit() : null;
        refusedCost = request.cost();
        exactUntil = reply.results().get(step).before().exactUntil();
    }

    /** Runs an action with this counter locked, unless it has been dropped from the cache. */
    public void ifCached(Runnable action) {
        if (lock()) {
            try {
                action.run();
            } finally {
                unlock();
            }
        }
    }

    @Override
    protected boolean isBusy() {
        return super.isBusy() || queued || awaitedReplies > 0 || !reports.isEmpty() || settlementsInFlight() != null;
    }

    @Override
    protected int bytes() {
        return 88 + 32 + 72 + (share == null ? 0 : 32) + state.bytes(); // this object, its key and a pending usage
    }
}
