package dev.ratelimit.core.internal.backend;

import dev.ratelimit.core.internal.algorithm.CounterSnapshot;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.OwnLimit;
import dev.ratelimit.core.internal.algorithm.Receipt;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The backend's answer to a command. It holds the state of each counter, from which the same arithmetic as in the local
 * store works out the decision.
 *
 * @param now the backend's clock
 * @param sequence orders replies that have the same time
 * @param position identical commands are merged into one; this is how many of them came before this one
 * @param merged how many commands were merged, this one included
 */
public record Reply(long now, long sequence, int position, int merged, List<Result> results) {

    /**
     * What one step found.
     *
     * @param before the counter after the step's adjustments, but without the request's cost
     * @param charges how many of the merged commands were charged
     * @param recorded the key's own limit at the counter's last charge. Only a peek reads that.
     */
    public record Result(
            CounterSnapshot before, long charges, @Nullable OwnLimit recorded) {

        public Result(CounterSnapshot before, long charges) {
            this(before, charges, null);
        }
    }

    /** The reply to the command that was merged so many places after this one. */
    public Reply later(int places) {
        return new Reply(now, sequence, position + places, merged, results);
    }

    /** Whether this command's own request was charged at a step. */
    public boolean charged(int step) {
        return position < results.get(step).charges();
    }

    /** Whether a step found no room for some of the merged commands. */
    public boolean refusedAny(int step) {
        return results.get(step).charges() < merged;
    }

    /** The counter of a step after all the merged commands. */
    public CounterState finalState(int step, CounterRequest request) {
        return stateAfter(step, request, Long.MAX_VALUE);
    }

    public Outcome outcome(int step, Operation operation, CounterRequest request, Receipt receipt) {
        CounterState state = stateAfter(step, request, position);
        if (operation == Operation.CHARGE) {
            return state.charge(request.limit(), now, request.cost(), receipt);
        }
        return charged(step)
                ? state.acquire(request.limit(), now, request.cost(), receipt)
                : state.peek(request.limit(), now, request.cost());
    }

    private CounterState stateAfter(int step, CounterRequest request, long commands) {
        Result result = results.get(step);
        CounterState state = CounterState.of(request.limit(), result.before());
        state.add(request.limit(), now, Math.min(commands, result.charges()) * request.cost());
        return state;
    }
}
