package dev.ratelimit.core.internal.distributed;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Decides a gate of several demands: on the views where they suffice, and otherwise lane by lane. */
final class MultiShardAcquire {

    private final BackendConnection link;
    private final BackendDecider decider;

    MultiShardAcquire(BackendConnection link, BackendDecider decider) {
        this.link = link;
        this.decider = decider;
    }

    List<Outcome> acquireAll(List<CounterRequest> demands) {
        List<Outcome> local = decider.withViews(demands, views -> decideOnViews(demands, views));
        if (!local.isEmpty()) {
            return local;
        }
        long deadline = link.deadline();
        return link.lanes() == 1
                ? decider.decide(demands, Command.Kind.ACQUIRE, deadline)
                : acquireInTurn(demands, deadline);
    }

    /** Returns no outcomes if Redis must be asked, which then decides the whole gate so that it stays all-or-none. */
    private static List<Outcome> decideOnViews(List<CounterRequest> demands, List<CachedCounter> views) {
        long[] now = new long[views.size()];
        boolean admitted = true;
        boolean refused = false;
        boolean fresh = true;
        for (int i = 0; i < views.size(); i++) {
            CounterRequest demand = demands.get(i);
            CachedCounter view = views.get(i);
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
            CounterRequest demand = demands.get(i);
            CachedCounter view = views.get(i);
            outcomes.add(
                    admitted && view.usage.fits(demand.limit(), now[i], demand.cost())
                            ? SharedCounters.of(demand).admit(view, demand.limit(), now[i], demand.cost())
                            : view.usage.peek(demand.limit(), now[i], demand.cost()));
        }
        return outcomes;
    }

    /** No call spans lanes, so they are charged one after another, and refunded if a later one refuses. */
    private List<Outcome> acquireInTurn(List<CounterRequest> demands, long deadline) {
        List<List<CounterRequest>> turns = turns(demands);
        Map<CounterRequest, Outcome> outcomes = new HashMap<>();
        boolean admitted = true;
        if (turns.size() > 1
                && demands.stream().anyMatch(demand -> demand.limit().algorithm() == Algorithm.LEAKY_BUCKET)) {
            // It has no refunds, so look first.
            for (int i = 0; i < turns.size(); i++) {
                admitted &= take(turns.get(i), Command.Kind.PEEK, slice(deadline, 2 * turns.size() - i), outcomes);
            }
        }
        if (admitted) {
            chargeInTurn(turns, deadline, outcomes);
        }
        return demands.stream().map(outcomes::get).toList();
    }

    private void chargeInTurn(List<List<CounterRequest>> turns, long deadline, Map<CounterRequest, Outcome> outcomes) {
        int charged = 0;
        try {
            while (charged < turns.size()
                    && take(
                            turns.get(charged),
                            Command.Kind.ACQUIRE,
                            slice(deadline, turns.size() - charged),
                            outcomes)) {
                charged++;
            }
        } finally {
            if (charged < turns.size()) {
                turns.subList(0, charged)
                        .forEach(turn -> turn.forEach(demand ->
                                decider.refund(demand.limit(), requireNonNull(outcomes.get(demand)), deadline)));
            }
        }
        // A refusal reports every policy as it stands, since Retry-After must hold for all of them.
        for (int i = 0; i < turns.size() && charged < turns.size(); i++) {
            if (i != charged) {
                take(turns.get(i), Command.Kind.PEEK, deadline, outcomes);
            }
        }
    }

    /** A part of the time that is left, so that a shard which does not answer leaves time for the others. */
    private static long slice(long deadline, int parts) {
        long now = System.nanoTime();
        return now + (deadline - now) / parts;
    }

    /** The demands by lane. The global key goes last: overcounting it, however briefly, would hit everyone. */
    private List<List<CounterRequest>> turns(List<CounterRequest> demands) {
        Map<Integer, List<CounterRequest>> byLane = new LinkedHashMap<>();
        demands.forEach(demand -> byLane.computeIfAbsent(decider.laneOf(demand), lane -> new ArrayList<>())
                .add(demand));
        List<List<CounterRequest>> turns = new ArrayList<>(byLane.values());
        turns.sort(Comparator.comparing(
                turn -> turn.stream().anyMatch(demand -> demand.key().equals(Keys.GLOBAL))));
        return turns;
    }

    private boolean take(
            List<CounterRequest> turn, Command.Kind kind, long deadline, Map<CounterRequest, Outcome> outcomes) {
        List<Outcome> decided = decider.decide(turn, kind, deadline);
        for (int i = 0; i < turn.size(); i++) {
            outcomes.put(turn.get(i), decided.get(i));
        }
        return CounterRequest.admitted(turn, decided);
    }
}
