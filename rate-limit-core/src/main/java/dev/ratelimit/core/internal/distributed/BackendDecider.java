package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterCache;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Decides demands that share a lane: in Redis, or else as each policy says for a failure. */
final class BackendDecider {

    private final BackendConnection link;
    private final CounterCacheManager<CachedCounter> tables;
    private final UsageFlusher sync;

    BackendDecider(BackendConnection link, CounterCacheManager<CachedCounter> tables, UsageFlusher sync) {
        this.link = link;
        this.tables = tables;
        this.sync = sync;
    }

    Outcome decide(CounterRequest demand, Command.Kind kind) {
        return decide(List.of(demand), kind, link.deadline()).get(0);
    }

    List<Outcome> decide(List<CounterRequest> demands, Command.Kind kind, long deadline) {
        int lane = link.lanes() == 1 ? 0 : laneOf(demands.get(0));
        if (link.isUp(lane) && !keepTheirShares(demands, lane)) {
            List<Outcome> answered = ask(demands, kind, lane, deadline);
            if (!answered.isEmpty()) {
                return answered;
            }
        }
        return withViews(demands, views -> decideAlone(demands, views, kind, link.now(lane)));
    }

    /** Returns no outcomes if Redis does not answer. */
    private List<Outcome> ask(List<CounterRequest> demands, Command.Kind kind, int lane, long deadline) {
        List<Command.Step> steps = new ArrayList<>(demands.size());
        demands.forEach(demand -> steps.add(step(demand, lane)));
        Command call = new Command(kind, steps);
        Reply reply = link.await(lane, call, deadline);
        List<Outcome> outcomes = new ArrayList<>(demands.size());
        for (int i = 0; i < demands.size(); i++) {
            CounterRequest demand = demands.get(i);
            sync.settle(call, i, reply);
            if (reply != null) {
                Receipt receipt = new Receipt(SharedCounters.of(demand).table, demand.key());
                if (steps.get(i).backlog() == null) { // else settling has shown it
                    show(receipt, reply, i, call);
                }
                outcomes.add(reply.outcome(i, call, receipt));
            }
        }
        return outcomes;
    }

    private boolean keepTheirShares(List<CounterRequest> demands, int lane) {
        return link.isRecovering(lane)
                && withViews(demands, views -> views.stream().anyMatch(sync::keepsItsShare));
    }

    private Command.Step step(CounterRequest demand, int lane) {
        CachedCounter view = SharedCounters.of(demand).table.lock(demand.key(), demand.limit());
        try {
            return new Command.Step(
                    demand.limit(),
                    view.client,
                    demand.cost(),
                    view.hasBacklog() ? view.takeBacklog(link.now(lane)) : null);
        } finally {
            view.unlock();
        }
    }

    private List<Outcome> decideAlone(
            List<CounterRequest> demands, List<CachedCounter> views, Command.Kind kind, long now) {
        if (kind == Command.Kind.ACQUIRE) {
            List<Outcome> looked = decideAlone(demands, views, Command.Kind.PEEK, now);
            if (!CounterRequest.admitted(demands, looked)) {
                return looked;
            }
        }
        int instances = link.census().instances();
        List<Outcome> outcomes = new ArrayList<>(demands.size());
        for (int i = 0; i < demands.size(); i++) {
            CounterRequest demand = demands.get(i);
            OnFailure onFailure = SharedCounters.of(demand).onFailure;
            if (onFailure == OnFailure.LOCAL || kind == Command.Kind.CHARGE) {
                outcomes.add(views.get(i).ration(demand.limit(), now, demand.cost(), instances, kind));
                sync.enqueue(views.get(i));
            } else if (onFailure == OnFailure.ALLOW || demand.limit().shadow()) {
                outcomes.add(Outcome.UNLIMITED);
            } else {
                throw new RateLimiterUnavailableException();
            }
        }
        return outcomes;
    }

    /** A refund that cannot reach Redis is lost, which errs toward limiting. */
    void refund(Limit limit, Outcome charge, long deadline) {
        if (limit.algorithm() == Algorithm.LEAKY_BUCKET) {
            return;
        }
        if (charge.receipt() instanceof Receipt receipt) {
            Command call = refundCall(limit, HashedKey.of(receipt.key()), charge, false);
            Reply reply = link.await(link.laneOf(call.steps().get(0).client()), call, deadline);
            if (reply != null) {
                show(receipt, reply, 0, call);
            }
        } else if (charge.receipt() instanceof PendingUsage backlog) {
            refundBacklog(limit, charge, backlog, deadline);
        }
    }

    private void refundBacklog(Limit limit, Outcome charge, PendingUsage backlog, long deadline) {
        CachedCounter view = backlog.view;
        int lane = link.laneOf(view.client);
        if (!view.lock()) {
            return; // replenished or reset since
        }
        boolean withdrawn = view.withdraw(backlog, limit, link.now(lane), charge);
        view.unlock();
        if (!withdrawn) {
            Command call = refundCall(limit, view.client, charge, true);
            Reply reply = link.await(lane, call, deadline);
            if (reply != null && view.lock()) {
                sync.show(view, reply, 0, call);
                view.unlock();
            }
        }
    }

    private static Command refundCall(Limit limit, HashedKey client, Outcome charge, boolean late) {
        return new Command(
                Command.Kind.REFUND,
                List.of(new Command.Step(limit, client, charge.charged(), null, charge.chargedAt(), late)));
    }

    private void show(Receipt receipt, Reply reply, int index, Command call) {
        CachedCounter view =
                receipt.table().lock(receipt.key(), call.steps().get(index).limit());
        try {
            sync.show(view, reply, index, call);
        } finally {
            receipt.table().unlock(view);
        }
    }

    int laneOf(CounterRequest demand) {
        return link.laneOf(SharedCounters.of(demand).table.cell(demand.key(), demand.limit()).client);
    }

    <T> T withViews(List<CounterRequest> demands, Function<List<CachedCounter>, T> action) {
        return tables.withLocked(demands, demand -> SharedCounters.of(demand).table, action);
    }

    /** Finds the counter of a charge that Redis made. Its view may have been dropped and made anew meanwhile. */
    private record Receipt(CounterCache<CachedCounter> table, String key) {}
}
