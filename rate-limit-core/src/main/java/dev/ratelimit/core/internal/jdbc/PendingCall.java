package dev.ratelimit.core.internal.jdbc;

import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.interpreter.CounterId;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** A call that waits for a transaction, or for that transaction's commit. */
final class PendingCall {

    final Call call;

    final int callers;

    /** One for each step. */
    final List<CounterId> counters;

    /** What the call is told once its transaction is known to be committed. */
    @Nullable
    Reply reply;

    /** A call gets a second try, since the first may have met a connection that had died unnoticed. */
    boolean hasFailed;

    PendingCall(Call call) {
        this.call = call;
        callers = call.callers();
        counters = new ArrayList<>(call.command().steps().size());
        for (Command.Step step : call.command().steps()) {
            counters.add(CounterId.of(step));
        }
    }

    void reject() {
        reject(call);
    }

    /** Ends a call that will not be run. */
    static void reject(Call call) {
        call.fail(new RejectedExecutionException("too many calls are waiting for the database"));
    }
}
