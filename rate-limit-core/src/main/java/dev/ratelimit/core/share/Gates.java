package dev.ratelimit.core.share;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.algorithm.Limit;
import dev.ratelimit.core.algorithm.Outcome;
import dev.ratelimit.core.local.Table;
import dev.ratelimit.core.local.Tables;
import dev.ratelimit.core.store.Demand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Decides a gate's demands: on the views where they suffice, else in Redis, else as each policy says for a failure. */
final class Gates {

    private final Link link;
    private final Tables<View> tables;
    private final Sync sync;

    Gates(Link link, Tables<View> tables, Sync sync) {
        this.link = link;
        this.tables = tables;
        this.sync = sync;
    }

    Outcome decide(Demand demand, Call.Kind kind) {
        return decideInLane(List.of(demand), kind, link.deadline()).get(0);
    }

    List<Outcome> acquireAll(List<Demand> demands) {
        List<Outcome> local = withViews(demands, views -> decideOnViews(demands, views));
        if (!local.isEmpty()) {
            return local;
        }
        long deadline = link.deadline();
        return link.lanes() == 1
                ? decideInLane(demands, Call.Kind.ACQUIRE, deadline)
                : acquireInTurn(demands, deadline);
    }

    /** Returns no outcomes if Redis must be asked, which then decides the whole gate so that it stays all-or-none. */
    private static List<Outcome> decideOnViews(List<Demand> demands, List<View> views) {
        long[] now = new long[views.size()];
        boolean admitted = true;
        boolean refused = false;
        boolean fresh = true;
        for (int i = 0; i < views.size(); i++) {
            Demand demand = demands.get(i);
            View view = views.get(i);
            now[i] = SharedCounters.of(demand).now(view);
            boolean spent = view.remembersRefusal(demand.limit(), now[i], demand.cost());
            admitted &= spent
                    ? demand.limit().shadow()
                    : SharedCounters.of(demand).mayAdmit(view, demand.limit(), now[i], demand.cost());
            refused |= spent && !demand.limit().shadow();
            fresh &= view.isFresh(now[i]);
        }
        if (!admitted && !(refused && fresh)) {
            return List.of();
        }
        List<Outcome> outcomes = new ArrayList<>(views.size());
        for (int i = 0; i < views.size(); i++) {
            Demand demand = demands.get(i);
            View view = views.get(i);
            outcomes.add(
                    admitted && view.usage.fits(demand.limit(), now[i], demand.cost())
                            ? SharedCounters.of(demand).admit(view, demand.limit(), now[i], demand.cost())
                            : view.usage.peek(demand.limit(), now[i], demand.cost()));
        }
        return outcomes;
    }

    /** No call spans lanes, so they are charged one after another, and refunded if a later one refuses. */
    private List<Outcome> acquireInTurn(List<Demand> demands, long deadline) {
        List<List<Demand>> turns = turns(demands);
        Map<Demand, Outcome> outcomes = new HashMap<>();
        boolean admitted = true;
        if (turns.size() > 1
                && demands.stream().anyMatch(demand -> demand.limit().algorithm() == Algorithm.LEAKY_BUCKET)) {
            // It has no refunds, so look first.
            for (int i = 0; i < turns.size(); i++) {
                admitted &= take(turns.get(i), Call.Kind.PEEK, slice(deadline, 2 * turns.size() - i), outcomes);
            }
        }
        if (admitted) {
            chargeInTurn(turns, deadline, outcomes);
        }
        return demands.stream().map(outcomes::get).toList();
    }

    private void chargeInTurn(List<List<Demand>> turns, long deadline, Map<Demand, Outcome> outcomes) {
        int charged = 0;
        try {
            while (charged < turns.size()
                    && take(turns.get(charged), Call.Kind.ACQUIRE, slice(deadline, turns.size() - charged), outcomes)) {
                charged++;
            }
        } finally {
            if (charged < turns.size()) {
                turns.subList(0, charged)
                        .forEach(turn -> turn.forEach(
                                demand -> refund(demand.limit(), requireNonNull(outcomes.get(demand)), deadline)));
            }
        }
        // A refusal reports every policy as it stands, since Retry-After must hold for all of them.
        for (int i = 0; i < turns.size() && charged < turns.size(); i++) {
            if (i != charged) {
                take(turns.get(i), Call.Kind.PEEK, deadline, outcomes);
            }
        }
    }

    /** A part of the time that is left, so that a shard which does not answer leaves time for the others. */
    private static long slice(long deadline, int parts) {
        long now = System.nanoTime();
        return now + (deadline - now) / parts;
    }

    /** The demands by lane. The global key goes last: overcounting it, however briefly, would hit everyone. */
    private List<List<Demand>> turns(List<Demand> demands) {
        Map<Integer, List<Demand>> byLane = new LinkedHashMap<>();
        demands.forEach(demand -> byLane.computeIfAbsent(laneOf(demand), lane -> new ArrayList<>())
                .add(demand));
        List<List<Demand>> turns = new ArrayList<>(byLane.values());
        turns.sort(Comparator.comparing(
                turn -> turn.stream().anyMatch(demand -> demand.key().equals(Keys.GLOBAL))));
        return turns;
    }

    private boolean take(List<Demand> turn, Call.Kind kind, long deadline, Map<Demand, Outcome> outcomes) {
        List<Outcome> decided = decideInLane(turn, kind, deadline);
        for (int i = 0; i < turn.size(); i++) {
            outcomes.put(turn.get(i), decided.get(i));
        }
        return Demand.admitted(turn, decided);
    }

    private List<Outcome> decideInLane(List<Demand> demands, Call.Kind kind, long deadline) {
        int lane = link.lanes() == 1 ? 0 : laneOf(demands.get(0));
        if (link.isUp(lane) && !keepTheirShares(demands, lane)) {
            List<Call.Step> steps = new ArrayList<>(demands.size());
            demands.forEach(demand -> steps.add(step(demand, lane)));
            Call call = new Call(kind, steps);
            Reply reply = link.await(lane, call, deadline);
            List<Outcome> outcomes = new ArrayList<>(demands.size());
            for (int i = 0; i < demands.size(); i++) {
                sync.settle(call, i, reply);
                if (reply != null) {
                    Receipt receipt = new Receipt(
                            SharedCounters.of(demands.get(i)).table,
                            demands.get(i).key());
                    if (steps.get(i).backlog() == null) {
                        show(receipt, reply, i, call);
                    }
                    outcomes.add(reply.outcome(i, call, receipt));
                }
            }
            if (reply != null) {
                return outcomes;
            }
        }
        return withViews(demands, views -> decideAlone(demands, views, kind, link.now(lane)));
    }

    private boolean keepTheirShares(List<Demand> demands, int lane) {
        return link.isRecovering(lane)
                && withViews(demands, views -> views.stream().anyMatch(sync::keepsItsShare));
    }

    private Call.Step step(Demand demand, int lane) {
        View view = SharedCounters.of(demand).table.lock(demand.key(), demand.limit());
        try {
            return new Call.Step(
                    demand.limit(),
                    view.client,
                    demand.cost(),
                    view.hasBacklog() ? view.takeBacklog(link.now(lane)) : null);
        } finally {
            view.unlock();
        }
    }

    private List<Outcome> decideAlone(List<Demand> demands, List<View> views, Call.Kind kind, long now) {
        if (kind == Call.Kind.ACQUIRE) {
            List<Outcome> looked = decideAlone(demands, views, Call.Kind.PEEK, now);
            if (!Demand.admitted(demands, looked)) {
                return looked;
            }
        }
        List<Outcome> outcomes = new ArrayList<>(demands.size());
        for (int i = 0; i < demands.size(); i++) {
            Demand demand = demands.get(i);
            OnFailure onFailure = SharedCounters.of(demand).onFailure;
            if (onFailure == OnFailure.LOCAL || kind == Call.Kind.CHARGE) {
                outcomes.add(views.get(i)
                        .ration(
                                demand.limit(),
                                now,
                                demand.cost(),
                                link.census().instances(),
                                kind));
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
            Call call = refundCall(limit, Client.of(receipt.key()), charge, false);
            Reply reply = link.await(link.laneOf(call.steps().get(0).client()), call, deadline);
            if (reply != null) {
                show(receipt, reply, 0, call);
            }
        } else if (charge.receipt() instanceof Backlog backlog) {
            refundBacklog(limit, charge, backlog, deadline);
        }
    }

    private void refundBacklog(Limit limit, Outcome charge, Backlog backlog, long deadline) {
        View view = backlog.view;
        int lane = link.laneOf(view.client);
        if (!view.lock()) {
            return; // replenished or reset since
        }
        boolean withdrawn = view.withdraw(backlog, limit, link.now(lane), charge);
        view.unlock();
        if (!withdrawn) {
            Call call = refundCall(limit, view.client, charge, true);
            Reply reply = link.await(lane, call, deadline);
            if (reply != null && view.lock()) {
                sync.show(view, reply, 0, call);
                view.unlock();
            }
        }
    }

    private static Call refundCall(Limit limit, Client client, Outcome charge, boolean late) {
        return new Call(
                Call.Kind.REFUND,
                List.of(new Call.Step(limit, client, charge.charged(), null, charge.chargedAt(), late)));
    }

    private void show(Receipt receipt, Reply reply, int index, Call call) {
        View view = receipt.table().lock(receipt.key(), call.steps().get(index).limit());
        try {
            sync.show(view, reply, index, call);
        } finally {
            receipt.table().unlock(view);
        }
    }

    private int laneOf(Demand demand) {
        return link.laneOf(SharedCounters.of(demand).table.cell(demand.key(), demand.limit()).client);
    }

    private <T> T withViews(List<Demand> demands, Function<List<View>, T> action) {
        return tables.withLocked(demands, demand -> SharedCounters.of(demand).table, action);
    }

    /** Finds the counter of a charge that Redis made. Its view may have been dropped and made anew meanwhile. */
    private record Receipt(Table<View> table, String key) {}
}
