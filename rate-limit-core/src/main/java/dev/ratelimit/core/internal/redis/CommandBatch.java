package dev.ratelimit.core.internal.redis;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.CounterSnapshot;
import dev.ratelimit.core.internal.algorithm.OwnLimit;
import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.HashedKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The commands of one script call. Identical acquires are merged into one command with a count, so a crowd on one key costs
 * Redis no more than one request does.
 */
final class CommandBatch {

    /** Redis runs nothing else during a script, so a batch is kept to less than a millisecond of work. */
    private static final int MAX_STEPS = 128;

    /** A refund can rewrite several hundred entries of a log. */
    private static final int STEPS_PER_LOG_ADJUSTMENT = 24;

    final int shard;
    private final boolean oneKeyOnly;
    private final long sequence;
    private int work;
    private @Nullable Call newest;

    /** Each list holds the calls that are merged into one command. */
    private final List<List<Call>> commands = new ArrayList<>();

    private final Map<HashedKey, List<Call>> lastByKey = new HashMap<>();

    CommandBatch(int shard, long number, boolean oneKeyOnly) {
        this.shard = shard;
        this.oneKeyOnly = oneKeyOnly;
        sequence = number * MAX_STEPS;
    }

    /** In steps. */
    int work() {
        return work;
    }

    boolean isFull() {
        return work >= (oneKeyOnly ? 1 : MAX_STEPS);
    }

    void add(Call call) {
        Command command = call.command();
        HashedKey key = command.steps().get(0).key();
        List<Call> merged = lastByKey.get(key);

        if (merged == null || !merged.get(0).command().mergesWith(command)) {
            merged = new ArrayList<>(1);
            commands.add(merged);
            lastByKey.put(key, merged);
            for (Command.Step step : command.steps()) {
                boolean isLog = step.request().limit().algorithm() == Algorithm.SLIDING_WINDOW_LOG;
                work += 1 + step.adjustments().size() * (isLog ? STEPS_PER_LOG_ADJUSTMENT : 1);
            }
        }
        merged.add(call);
        newest = call;
    }

    ScriptInput input(KeyFormat format, String instance) {
        ScriptInput input = new ScriptInput(
                format, instance, oneKeyOnly, requireNonNull(newest).expiresAt());
        for (List<Call> merged : commands) {
            input.add(merged.get(0).command(), callersOf(merged), merged.get(0).sentAt());
        }
        return input;
    }

    private static int callersOf(List<Call> merged) {
        int callers = 0;
        for (Call call : merged) {
            callers += call.callers();
        }
        return callers;
    }

    void complete(byte[] answer) {
        ByteBuffer in = ByteBuffer.wrap(answer);
        long now = read(in);
        if (!in.hasRemaining()) {
            commands.forEach(merged -> merged.forEach(call -> call.expired(now)));
            return;
        }
        for (int i = 0; i < commands.size(); i++) {
            List<Call> merged = commands.get(i);
            Reply.Result[] ofSteps =
                    new Reply.Result[merged.get(0).command().steps().size()];
            boolean peeks = merged.get(0).command().operation() == Operation.PEEK;
            Arrays.setAll(ofSteps, step -> readResult(in, peeks));
            List<Reply.Result> results = List.of(ofSteps);
            int callers = callersOf(merged);
            int position = 0;
            for (Call call : merged) {
                call.complete(new Reply(now, sequence + i, position, callers, results));
                position += call.callers();
            }
        }
    }

    private static Reply.Result readResult(ByteBuffer in, boolean peeks) {
        int parts = in.get();
        long charges = read(in);
        CounterSnapshot before = new CounterSnapshot(
                read(in),
                read(in),
                read(in),
                parts > 0 ? read(in) : 0,
                parts > 0 ? read(in) : 0,
                parts > 1 ? new CounterSnapshot.OtherLimit(read(in), read(in), read(in), read(in)) : null);
        return peeks
                ? new Reply.Result(before, charges, OwnLimit.ofStored(read(in), read(in)))
                : new Reply.Result(before, charges);
    }

    private static long read(ByteBuffer in) {
        return (long) in.getDouble();
    }

    void fail(Throwable failure) {
        commands.forEach(merged -> merged.forEach(call -> call.fail(failure)));
    }
}
