package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterCache;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Counters;
import java.util.List;

/** One policy's shared counters, and what its views can decide by themselves. */
final class SharedCounters implements Counters {

    final CounterCache<CachedCounter> table;
    final OnFailure onFailure;

    private final double tolerance;
    private final BackendConnection link;
    private final UsageFlusher sync;
    private final BackendDecider decider;

    SharedCounters(
            CounterCache<CachedCounter> table,
            double tolerance,
            OnFailure onFailure,
            BackendConnection link,
            UsageFlusher sync,
            BackendDecider decider) {
        this.table = table;
        this.tolerance = tolerance;
        this.onFailure = onFailure;
        this.link = link;
        this.sync = sync;
        this.decider = decider;
    }

    static SharedCounters of(CounterRequest demand) {
        return (SharedCounters) demand.counters();
    }

    /**
     * A charge that reaches a bucket late also refills late, by which a client within its limit could be refused. So half
     * of a bucket's tolerance is slack that makes up for it, and the other half is divided into shares.
     */
    @Override
    public Limit adapt(Limit limit) {
        return limit.algorithm() == Algorithm.TOKEN_BUCKET ? limit.withSlack(overshoot(limit) / 2) : limit;
    }

    private long overshoot(Limit limit) {
        return (long) (tolerance * limit.capacity());
    }

    /** Whether a request is within this instance's share, and fits what it knows. */
    boolean mayAdmit(CachedCounter locked, Limit limit, long now, long cost) {
        InstanceCounter census = link.census();
        if (tolerance == 0 || !census.isSettled() || !link.isUp(link.laneOf(locked.client))) {
            return false;
        }
        long shared = limit.algorithm() == Algorithm.TOKEN_BUCKET ? limit.slack() : overshoot(limit);
        // A cost of 0 leaves no backlog, so no sync would ever correct its view.
        boolean trusted = cost == 0 ? locked.isFresh(now) : locked.wasSeen() || !table.isCrowded();
        return trusted
                && !locked.isRationed()
                && Math.max(cost, 1) <= shared / census.instances() - locked.unacknowledged()
                && sync.hasRoomFor(locked)
                && locked.usage.fits(limit, now, cost);
    }

    Outcome admit(CachedCounter locked, Limit limit, long now, long cost) {
        Outcome outcome = locked.admit(limit, now, cost);
        sync.enqueue(locked);
        return outcome;
    }

    long now(CachedCounter view) {
        return link.now(link.laneOf(view.client));
    }

    @Override
    public Outcome acquire(Limit limit, String key, long cost) {
        CachedCounter view = table.lock(key, limit);
        try {
            long now = now(view);
            if (mayAdmit(view, limit, now, cost)) {
                return admit(view, limit, now, cost);
            }
            if (view.remembersRefusal(limit, now, cost)) {
                return view.usage.peek(limit, now, cost);
            }
        } finally {
            view.unlock();
        }
        return decider.decide(new CounterRequest(this, limit, key, cost), Command.Kind.ACQUIRE);
    }

    @Override
    public Outcome peek(Limit limit, String key) {
        return decider.decide(new CounterRequest(this, limit, key, 1), Command.Kind.PEEK);
    }

    @Override
    public Outcome charge(Limit limit, String key, long cost) {
        return decider.decide(new CounterRequest(this, limit, key, cost), Command.Kind.CHARGE);
    }

    @Override
    public void refund(Limit limit, Outcome outcome) {
        decider.refund(limit, outcome, link.deadline());
    }

    @Override
    public void reset(Limit limit, String key) {
        HashedKey client = HashedKey.of(key);
        int lane = link.laneOf(client);
        if (link.isUp(lane)) {
            table.reset(key); // first, or a sync could send its backlog after the reset
        }
        Command call = new Command(Command.Kind.RESET, List.of(new Command.Step(limit, client, 0, null)));
        if (link.await(lane, call, link.deadline()) == null) {
            throw new RateLimiterUnavailableException();
        }
        table.reset(key); // a refusal may have been remembered meanwhile
    }
}
