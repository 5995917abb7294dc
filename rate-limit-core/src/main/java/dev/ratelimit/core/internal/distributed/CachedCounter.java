package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterEntry;
import org.jspecify.annotations.Nullable;

/**
 * What this instance knows of one shared counter: the state that it last saw, plus what it has admitted since. All of it
 * is guarded by the cell's lock, and all times are the shared clock's.
 */
final class CachedCounter extends CounterEntry {

    /** How long a view may refuse without asking, which is also how long a reset takes to show. */
    private static final long FRESH_FOR = 1_000_000;

    private static final long NEVER_SEEN = Long.MIN_VALUE / 2;

    final HashedKey client;

    /** Whether it waits in the queue of the next sync. */
    boolean queued;

    private @Nullable PendingUsage backlog;
    private long inFlight;
    private long seenAt = NEVER_SEEN;
    private long seenSequence;
    private @Nullable Limit refusedUnder;
    private long refusedCost;
    private long exactUntil;
    private boolean rationed;

    CachedCounter(String key, CounterState usage) {
        super(usage);
        client = HashedKey.of(key);
    }

    boolean wasSeen() {
        return seenAt != NEVER_SEEN;
    }

    boolean isFresh(long now) {
        return Math.abs(now - seenAt) < FRESH_FOR;
    }

    /** Whether it has admitted on this instance's share since it last saw Redis. */
    boolean isRationed() {
        return rationed;
    }

    boolean hasBacklog() {
        return backlog != null;
    }

    long unacknowledged() {
        return inFlight + (backlog == null ? 0 : backlog.total());
    }

    /** Whether Redis has just refused such a request, and still would. */
    @SuppressWarnings("ReferenceEquality") // another plan, or an update, has another Limit
    boolean remembersRefusal(Limit limit, long now, long cost) {
        // A log's snapshot holds only the deadline of the cost that was asked for.
        boolean isExact = exactUntil == 0 || (now < exactUntil && cost == refusedCost);
        return refusedUnder == limit
                && isExact
                && isFresh(now)
                && unacknowledged() == 0
                && !usage.fits(limit, now, cost);
    }

    /** Admits a request that fits this view, to be reported later. */
    Outcome admit(Limit limit, long now, long cost) {
        if (cost == 0) {
            return usage.peek(limit, now, cost);
        }
        PendingUsage owed = backlog(limit);
        Outcome outcome = usage.acquire(limit, now, cost, owed);
        owed.add(outcome.chargedAt(), outcome.charged());
        return outcome;
    }

    /**
     * Decides on this instance's share alone. Counting each charge once for every instance leaves that share of what
     * remains and of the rate; the first of these counts is all that must fit, which rounds the share up.
     */
    Outcome ration(Limit limit, long now, long cost, int instances, Command.Kind kind) {
        long scale = Math.min(instances, Math.max(limit.count(), limit.capacity()));
        Outcome before = usage.peek(limit, now, roomNeeded(limit, cost, scale));
        boolean goesAhead = kind == Command.Kind.CHARGE || (kind == Command.Kind.ACQUIRE && before.fits());
        if (!goesAhead || cost == 0) {
            return share(before, before, scale, 0, null);
        }
        rationed = true;
        PendingUsage owed = backlog(limit);
        addScaled(limit, now, owed.total(), scale - owed.scale); // what was admitted within the tolerance
        owed.scale = scale;
        addScaled(limit, now, cost, scale);
        Outcome after = usage.peek(limit, now, roomNeeded(limit, kind == Command.Kind.CHARGE ? 1 : cost, scale));
        owed.add(after.chargedAt(), cost);
        return share(before, after, scale, cost, owed);
    }

    private void addScaled(Limit limit, long now, long cost, long scale) {
        if (scale > 0) {
            usage.add(limit, now, Math.min(cost, limit.largestUsage() / scale + 1) * scale);
        }
    }

    private long roomNeeded(Limit limit, long cost, long scale) {
        return !rationed || cost > limit.capacity() || cost == 0
                ? cost
                : Math.min(limit.capacity(), (cost - 1) * scale + 1);
    }

    private static Outcome share(
            Outcome before, Outcome after, long scale, long charged, @Nullable PendingUsage receipt) {
        long remaining = (after.remaining() + scale - 1) / scale;
        return new Outcome(
                before.fits() || charged > 0,
                remaining,
                after.retryAfter(),
                after.resetAfter(),
                before.delay(),
                after.now(),
                after.chargedAt(),
                charged,
                receipt);
    }

    private PendingUsage backlog(Limit limit) {
        if (backlog == null) {
            backlog = new PendingUsage(this, limit);
        }
        backlog.limit = limit;
        return backlog;
    }

    /** Undoes a charge that has not been sent, or returns false. */
    boolean withdraw(PendingUsage receipt, Limit limit, long now, Outcome charge) {
        if (receipt != backlog) {
            return false;
        }
        receipt.remove(charge.chargedAt(), charge.charged());
        usage.refund(limit, now, charge.chargedAt(), charge.charged() * receipt.scale);
        return true;
    }

    /** Hands the backlog to a call. It occupies the share until it is {@link #settle}d. */
    @Nullable
    PendingUsage takeBacklog(long now) {
        PendingUsage taken = backlog;
        if (taken != null) {
            if (rationed) {
                taken.keepAtMost((usage.used(taken.limit, now) + taken.scale - 1) / taken.scale);
            }
            inFlight += taken.total();
            backlog = null;
        }
        return taken;
    }

    /** A backlog whose call failed may have been charged all the same. When in doubt, it counts twice. */
    void settle(PendingUsage sent, boolean acknowledged) {
        inFlight -= sent.total();
        if (acknowledged) {
            return;
        }
        if (backlog == null) {
            backlog = sent;
        } else {
            backlog.addAll(sent);
        }
    }

    /** Adopts the state in a reply, unless a later one has overtaken it. */
    void see(Reply reply, int index, Command call) {
        boolean overtaken = reply.now() < seenAt || (reply.now() == seenAt && reply.sequence() < seenSequence);
        if (overtaken && isFresh(reply.now())) {
            return;
        }
        Command.Step step = call.steps().get(index);
        seenAt = reply.now();
        seenSequence = reply.sequence();
        usage = reply.usageAfter(index, step, Long.MAX_VALUE);
        boolean asked = call.kind() == Command.Kind.ACQUIRE || (call.kind() == Command.Kind.PEEK && step.cost() > 0);
        boolean refused = asked && reply.place() >= reply.results().get(index).charges();
        refusedUnder = refused ? step.limit() : null;
        refusedCost = step.cost();
        exactUntil = reply.results().get(index).before().exactUntil();
        usage.add(step.limit(), seenAt, Math.min(unacknowledged(), step.limit().largestUsage()));
        rationed = false;
    }

    @Override
    protected boolean isBusy() {
        return queued || inFlight > 0;
    }

    @Override
    protected int bytes() {
        return 96 + 32 + 64 + usage.bytes(); // the view, its client and a backlog
    }
}
