package dev.ratelimit.core.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.interpreter.CounterId;
import dev.ratelimit.core.internal.interpreter.CounterRow;
import dev.ratelimit.core.internal.interpreter.Interpreter;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongConsumer;

/**
 * Decides all the waiting calls in one transaction: it locks their rows, runs the interpreter, writes the rows and commits.
 * No call is answered before that. One thread uses this.
 *
 * <p>When a commit fails, the database may have made it all the same. Each row names the last transaction in which this
 * instance wrote it, so the next transaction that gets one of those rows can tell. Until then the calls stay unanswered.
 */
final class Transactions {

    /** By then the rows no longer name the transaction. */
    static final Duration LONGEST_DOUBT = Duration.ofHours(1);

    private final CallQueue queue;
    private final CounterTable table;
    private final Interpreter interpreter;
    private final long instance;
    private final LongConsumer timer;
    private final List<InDoubt> doubts = new ArrayList<>();
    private long number;

    /** The calls of the running transaction that are not yet answered, set aside or in doubt. */
    private List<PendingCall> running = List.of();

    private Set<CounterId> counters = Set.of();

    Transactions(Database database, CallQueue queue, long instance, LongConsumer timer) {
        this.queue = queue;
        this.instance = instance;
        this.timer = timer;
        table = new CounterTable(database, instance);
        interpreter = new Interpreter(instance);
    }

    boolean hasDoubts() {
        return !doubts.isEmpty();
    }

    /** Gathers the next transaction's work, and tells whether there is any. */
    boolean gather() {
        long now = System.nanoTime();
        counters = new HashSet<>();
        running = queue.nextBatch(counters, now);
        while (hasDoubts() && now - doubts.get(0).since > LONGEST_DOUBT.toNanos()) {
            doubts.remove(0).giveUp();
        }
        doubts.forEach(doubt -> counters.addAll(doubt.written));
        return !counters.isEmpty();
    }

    /** Runs what was gathered. If it throws, the caller reports that to {@link #failed}. */
    void run(Session session) throws SQLException {
        long start = System.nanoTime();
        CounterTable.Locked locked = table.lock(session, counters);
        doubts.removeIf(doubt -> resolve(doubt, locked));
        queue.held(locked.heldByOthers, System.nanoTime());
        List<PendingCall> decided = decide(locked);
        commit(session, locked, decided);
        long nanos = System.nanoTime() - start;
        answer(decided);
        timer.accept(nanos);
        if (!running.isEmpty()) {
            table.create(session, locked.missing, running.get(0).call.sentAt());
            queue.retry(running);
        }
    }

    /** Returns the calls that now have a reply, and leaves those running whose rows must be created first. */
    private List<PendingCall> decide(CounterTable.Locked locked) {
        List<PendingCall> decided = new ArrayList<>(running.size());
        List<PendingCall> lackRows = new ArrayList<>();
        for (PendingCall pending : running) {
            List<CounterRow> rows = new ArrayList<>(pending.counters.size());
            pending.counters.forEach(counter -> rows.add(locked.rows.get(counter)));
            if (pending.call.isAbandoned()) {
                pending.reject();
            } else if (!rows.contains(null)) {
                try {
                    pending.reply = interpreter.run(pending.call.command(), pending.callers, rows, locked.now);
                    decided.add(pending);
                } catch (RuntimeException unreadable) {
                    pending.call.fail(unreadable);
                }
            } else if (!queue.setAsideIfHeld(pending)) {
                lackRows.add(pending);
            }
        }
        running = lackRows;
        return decided;
    }

    private void commit(Session session, CounterTable.Locked locked, List<PendingCall> decided) throws SQLException {
        List<CounterId> changed = locked.changed();
        try {
            if (changed.isEmpty()) {
                session.rollback();
            } else {
                table.save(session, locked, changed, ++number);
            }
        } catch (SQLException | RuntimeException | Error e) {
            if (changed.isEmpty()) {
                running.addAll(decided);
            } else {
                doubts.add(new InDoubt(number, changed, decided, e, System.nanoTime()));
            }
            throw e;
        }
    }

    private static void answer(List<PendingCall> calls) {
        ContinuationExecutor.INSTANCE.gather(
                () -> calls.forEach(pending -> pending.call.complete(requireNonNull(pending.reply))));
    }

    /** The transaction held all its rows to its end, so it has ended once any of them is free. */
    private boolean resolve(InDoubt doubt, CounterTable.Locked locked) {
        if (locked.heldByOthers.containsAll(doubt.written)) {
            return false;
        }
        if (doubt.written.stream()
                .map(locked.rows::get)
                .anyMatch(row -> row != null && row.wasWrittenIn(instance, doubt.number))) {
            answer(doubt.calls);
        } else {
            retryOrFail(doubt.calls, doubt.failure);
        }
        return true;
    }

    /** Nothing that the running calls asked for was committed. */
    void failed(Throwable failure) {
        retryOrFail(running, failure);
    }

    private void retryOrFail(List<PendingCall> calls, Throwable failure) {
        boolean conflict = Failures.isConflict(failure);
        List<PendingCall> again = new ArrayList<>();
        for (PendingCall pending : calls) {
            if (pending.hasFailed && !conflict) {
                pending.call.fail(failure);
            } else {
                pending.hasFailed = pending.hasFailed || !conflict;
                again.add(pending);
            }
        }
        queue.retry(again);
    }

    void giveUp() {
        doubts.forEach(InDoubt::giveUp);
    }

    private record InDoubt(
            long number, List<CounterId> written, List<PendingCall> calls, Throwable failure, long since) {

        void giveUp() {
            calls.forEach(pending -> pending.call.fail(failure));
        }
    }
}
