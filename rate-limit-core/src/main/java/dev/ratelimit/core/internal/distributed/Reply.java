package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.algorithm.CounterSnapshot;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Outcome;
import java.util.List;

/**
 * The answer to a call. It holds state, not decisions: those follow from the same arithmetic as in the local store.
 *
 * @param now the shared clock
 * @param sequence orders replies that have the same time
 * @param place how many identical calls were merged ahead of this one
 */
public record Reply(long now, long sequence, int place, List<Result> results) {

    /**
     * What a step found.
     *
     * @param before the counter, with the backlog but without the step's own cost
     * @param charges how many of the merged calls were charged
     */
    public record Result(CounterSnapshot before, long charges) {}

    /** A step's counter after at most the given number of merged calls. */
    CounterState usageAfter(int index, Command.Step step, long calls) {
        Result result = results.get(index);
        CounterState usage = CounterState.of(step.limit(), result.before());
        usage.add(step.limit(), now, Math.min(calls, result.charges()) * step.cost());
        return usage;
    }

    Outcome outcome(int index, Command call, Object receipt) {
        Command.Step step = call.steps().get(index);
        CounterState usage = usageAfter(index, step, place);
        if (call.kind() == Command.Kind.CHARGE) {
            return usage.charge(step.limit(), now, step.cost(), receipt);
        }
        return place < results.get(index).charges()
                ? usage.acquire(step.limit(), now, step.cost(), receipt)
                : usage.peek(step.limit(), now, step.cost());
    }
}
