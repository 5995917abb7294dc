package dev.ratelimit.core.share;

import dev.ratelimit.core.algorithm.Outcome;
import dev.ratelimit.core.algorithm.Snapshot;
import dev.ratelimit.core.algorithm.Usage;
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
    public record Result(Snapshot before, long charges) {}

    /** A step's counter after at most the given number of merged calls. */
    Usage usageAfter(int index, Call.Step step, long calls) {
        Result result = results.get(index);
        Usage usage = Usage.of(step.limit(), result.before());
        usage.add(step.limit(), now, Math.min(calls, result.charges()) * step.cost());
        return usage;
    }

    Outcome outcome(int index, Call call, Object receipt) {
        Call.Step step = call.steps().get(index);
        Usage usage = usageAfter(index, step, place);
        if (call.kind() == Call.Kind.CHARGE) {
            return usage.charge(step.limit(), now, step.cost(), receipt);
        }
        return place < results.get(index).charges()
                ? usage.acquire(step.limit(), now, step.cost(), receipt)
                : usage.peek(step.limit(), now, step.cost());
    }
}
