package dev.ratelimit.core.internal.interpreter;

import dev.ratelimit.core.internal.algorithm.Charge;
import dev.ratelimit.core.internal.algorithm.CounterSnapshot;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.backend.Adjustment;
import dev.ratelimit.core.internal.backend.Adjustment.LeaseChange;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import java.util.ArrayList;
import java.util.List;

/** Runs one instance's commands on rows that its caller has locked and will store. It is not thread-safe. */
public final class Interpreter {

    private final long instance;
    private long sequence;

    public Interpreter(long instance) {
        this.instance = instance;
    }

    /** Runs a command for a number of callers, one after another. There is one row for each step. */
    public Reply run(Command command, int callers, List<CounterRow> rows, long now) {
        Operation operation = command.operation();
        List<Command.Step> steps = command.steps();
        for (int i = 0; i < steps.size(); i++) { // a row that cannot be read fails the command before any has changed
            if (operation == Operation.RESET) {
                rows.get(i).reset(steps.get(i).request().limit());
            }
            rows.get(i).state(steps.get(i).request().limit());
        }
        int admitted = operation == Operation.ACQUIRE ? callers : 0;
        for (int i = 0; i < steps.size(); i++) {
            adjust(steps.get(i), rows.get(i), now);
            CounterRequest request = steps.get(i).request();
            admitted = request.limit().shadow() ? admitted : fitting(admitted, request, rows.get(i), now);
        }
        List<Reply.Result> results = new ArrayList<>(steps.size());
        for (int i = 0; i < steps.size(); i++) {
            int charges = operation == Operation.CHARGE
                    ? 1
                    : fitting(admitted, steps.get(i).request(), rows.get(i), now);
            results.add(runStep(operation, steps.get(i), rows.get(i), charges, now));
        }
        return new Reply(now, ++sequence, 0, callers, results);
    }

    /** How many of so many equal requests the row has room for. Several are tried out on a copy. */
    private static int fitting(int requests, CounterRequest request, CounterRow row, long now) {
        Limit limit = request.limit();
        CounterState state = row.state(limit);
        if (requests <= 1) {
            return requests == 1 && state.fits(limit, now, request.cost()) ? 1 : 0;
        }
        CounterState copy = CounterState.of(limit, state.snapshot(limit, now, 1));
        int fitting = 0;
        for (; fitting < requests && copy.fits(limit, now, request.cost()); fitting++) {
            copy.add(limit, now, request.cost());
        }
        return fitting;
    }

    private static Reply.Result runStep(Operation operation, Command.Step step, CounterRow row, int charges, long now) {
        Limit limit = step.request().limit();
        CounterState state = row.state(limit);
        long added = charges * step.request().cost();
        long asked = operation == Operation.CHARGE ? 1 : Math.max(step.request().cost(), 1);
        CounterSnapshot before = state.snapshot(limit, now, added + asked);
        if (added > 0) {
            for (Adjustment adjustment : step.adjustments()) {
                if (adjustment instanceof LeaseChange lease) {
                    row.leases().hold(lease, now);
                }
            }
            state.add(limit, now, added);
            row.charged(now);
        }
        row.keepFor(limit, now);
        return new Reply.Result(before, charges, operation == Operation.PEEK ? state.recordedLimit() : null);
    }

    private void adjust(Command.Step step, CounterRow row, long now) {
        free(step.request().limit(), row, row.leases().dropLapsed(now), now);
        for (Adjustment adjustment : step.adjustments()) {
            if (adjustment instanceof Adjustment.UsageReport report) {
                apply(report, row, now);
            } else if (adjustment instanceof Adjustment.Refund refund && row.existedAt(refund.receivedBy())) {
                row.state(refund.limit()).refund(refund.limit(), now, refund.charge(), refund.unused());
                row.changed();
            } else if (adjustment instanceof LeaseChange lease) {
                apply(lease, row, now);
            }
        }
    }

    private void apply(Adjustment.UsageReport report, CounterRow row, long now) {
        long writer = report.detached() ? instance + report.sequence() : instance;
        if (row.markers.markReport(writer, report.sequence(), now)) {
            Limit limit = report.limit();
            if (report.older() > 0) {
                row.state(limit).addEarlier(limit, now, report.older(), report.olderAt(), report.olderEnd());
            }
            if (report.newer() > 0) {
                row.state(limit).addEarlier(limit, now, report.newer(), report.newerAt(), report.newerEnd());
            }
            row.charged(now);
            row.keepFor(limit, now);
        }
    }

    /** A lease that is to be taken is released first, since its command may be running for the second time. */
    private static void apply(LeaseChange lease, CounterRow row, long now) {
        if (lease.kind() == LeaseChange.Kind.RENEW) {
            row.state(lease.limit()).add(lease.limit(), now, row.leases().hold(lease, now));
            row.charged(now);
        } else {
            free(lease.limit(), row, row.leases().release(lease), now);
        }
    }

    private static void free(Limit limit, CounterRow row, long slots, long now) {
        if (slots > 0) {
            row.state(limit).refund(limit, now, new Charge(slots, now, now, Charge.Position.first(slots)), slots);
            row.changed();
        }
    }
}
