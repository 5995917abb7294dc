package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.Charge;
import dev.ratelimit.core.internal.algorithm.CounterSnapshot;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.WindowCalendar;
import dev.ratelimit.core.internal.distributed.Adjustment;
import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.Reply;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.HashedKey;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The commands of one round trip, in the wire format that {@code decide.lua} reads. Identical acquires are merged into
 * one command with a count, so a crowd on one key costs Redis no more than one request does.
 *
 * <p>Numbers travel as packed doubles, which Lua reads exactly and without parsing.
 */
final class CommandBatch {

    /** Redis runs nothing else during a script, so a batch is kept to about a millisecond of work. */
    private static final int MAX_STEPS = 128;

    /** A refund can rewrite several hundred entries of a log. */
    private static final int STEPS_PER_LOG_ADJUSTMENT = 24;

    private static final byte USAGE_REPORT = 0;
    private static final byte REFUND = 1;
    private static final byte LEASE_CHANGE = 2;

    private static final byte SAME_AS_LAST = 0;

    /** The most that a step or an adjustment takes, with its calendar. */
    private static final int MAX_PART_BYTES = 4 + 18 * Double.BYTES;

    private final long sequence;
    private final boolean oneKeyOnly;
    private int work;
    private final List<Merged> commands = new ArrayList<>();
    private final Map<HashedKey, Merged> lastByKey = new HashMap<>();
    private int steps;
    private int adjustments;
    private final Set<Algorithm> algorithms = EnumSet.noneOf(Algorithm.class);

    CommandBatch(long number, boolean oneKeyOnly) {
        this.oneKeyOnly = oneKeyOnly;
        sequence = number * MAX_STEPS;
    }

    boolean isFull() {
        return work >= (oneKeyOnly ? 1 : MAX_STEPS);
    }

    boolean isEmpty() {
        return steps == 0;
    }

    void add(Command command, CompletableFuture<Reply> reply) {
        HashedKey key = command.steps().get(0).key();
        Merged merged = lastByKey.get(key);
        if (merged == null || !merged.command().mergesWith(command)) {
            merged = new Merged(command, new ArrayList<>(1));
            commands.add(merged);
            lastByKey.put(key, merged);
            for (Command.Step step : command.steps()) {
                steps++;
                adjustments += step.adjustments().size();
                work += workOf(step);
                algorithms.add(step.request().limit().algorithm());
            }
        }
        merged.replies().add(reply);
    }

    /** The script with just what this batch needs. */
    LuaScript scriptFrom(DecideScripts scripts) {
        return scripts.of(algorithms, adjustments > 0);
    }

    private static int workOf(Command.Step step) {
        boolean isLog = step.request().limit().algorithm() == Algorithm.SLIDING_WINDOW_LOG;
        return 1 + step.adjustments().size() * (isLog ? STEPS_PER_LOG_ADJUSTMENT : 1);
    }

    /**
     * For each step, its counter's key, and then the key that marks each of its adjustments as applied. The counter's key
     * stands in where there is no marker: for a change to a lease, and for a refund in a batch that may have only one key.
     */
    byte[][] keys(KeyFormat format, String instance) {
        byte[][] keys = new byte[steps + adjustments][];
        int next = 0;
        for (Merged merged : commands) {
            for (Command.Step step : merged.command().steps()) {
                byte[] counter = format.counter(step.request().limit(), step.key());
                keys[next++] = counter;
                for (Adjustment adjustment : step.adjustments()) {
                    keys[next++] = adjustment instanceof Adjustment.UsageReport report
                            ? format.lastReport(
                                    report.limit(),
                                    step.key(),
                                    report.detached() ? instance + "-" + report.sequence() : instance)
                            : oneKeyOnly || adjustment instanceof Adjustment.LeaseChange
                                    ? counter
                                    : format.newRefund(step.key(), instance);
                }
            }
        }
        return keys;
    }

    byte[] argument() {
        ByteBuffer out = ByteBuffer.allocate((Math.min(steps, 2) + adjustments) * MAX_PART_BYTES + steps);
        int lastStart = 0;
        int lastEnd = 0;
        for (Merged merged : commands) {
            List<Command.Step> parts = merged.command().steps();
            for (int i = 0; i < parts.size(); i++) {
                Command.Step step = parts.get(i);
                out = withRoom(out, (1 + step.adjustments().size()) * MAX_PART_BYTES);
                int start = out.position();
                writeStep(out, merged, step, i < parts.size() - 1);
                // Reading a step is a good part of the script's work, and most steps differ only in their keys.
                if (step.adjustments().isEmpty()
                        && Arrays.equals(out.array(), lastStart, lastEnd, out.array(), start, out.position())) {
                    out.position(start).put(SAME_AS_LAST);
                } else {
                    lastStart = start;
                    lastEnd = out.position();
                }
            }
        }
        return Arrays.copyOf(out.array(), out.position());
    }

    private static ByteBuffer withRoom(ByteBuffer out, int bytes) {
        return out.remaining() >= bytes
                ? out
                : ByteBuffer.allocate(2 * out.capacity() + bytes).put(out.flip());
    }

    private static void writeStep(ByteBuffer out, Merged merged, Command.Step step, boolean continues) {
        Limit limit = step.request().limit();
        Limit.Ceiling ceiling = limit.ceiling(step.request().cost());
        long now = merged.command().sentAt();
        writeLimit(out, limit);
        out.put((byte) Character.toLowerCase(merged.command().operation().name().charAt(0)));
        write(out, merged.replies().size(), step.request().cost(), ceiling.whole(), ceiling.fraction());
        out.put(flag(limit.shadow())).put(flag(continues)).put((byte)
                step.adjustments().size());
        writeCalendar(out, limit.calendar(), now);
        for (Adjustment adjustment : step.adjustments()) {
            writeLimit(out, adjustment.limit());
            if (adjustment instanceof Adjustment.UsageReport report) {
                write(
                        out.put(USAGE_REPORT),
                        report.sequence(),
                        report.older(),
                        report.olderAt(),
                        report.olderEnd(),
                        report.newer(),
                        report.newerAt(),
                        report.newerEnd(),
                        0,
                        0);
            } else if (adjustment instanceof Adjustment.Refund refund) {
                Charge charge = refund.charge();
                write(
                        out.put(REFUND),
                        refund.unused(),
                        refund.receivedBy(),
                        refund.limit().refundReach());
                write(out, charge.cost(), charge.at(), charge.heldUntil());
                write(
                        out,
                        charge.position().used(),
                        charge.position().credit(),
                        charge.position().refunded());
            } else if (adjustment instanceof Adjustment.LeaseChange lease) {
                write(out.put(LEASE_CHANGE), codeOf(lease.kind()), lease.lifetime());
                write(out, lease.holder(), lease.number(), lease.cost(), 0, 0, 0, 0);
            }
            writeCalendar(out, adjustment.limit().calendar(), now);
        }
    }

    /** Lua knows no zones, so it gets the boundaries of the previous, the present and the next window, and chooses by its clock. */
    private static void writeCalendar(ByteBuffer out, @Nullable WindowCalendar calendar, long now) {
        if (calendar != null) {
            long start = calendar.start(now);
            long end = calendar.end(now);
            write(out, calendar.start(start - 1), start, end, calendar.end(end));
            out.put(flag(calendar.provisional()));
        }
    }

    private static void writeLimit(ByteBuffer out, Limit limit) {
        write(
                out.put((byte) (codeOf(limit.algorithm()) + 1)),
                limit.count(),
                limit.period(),
                limit.capacity(),
                limit.maxAdmitted(),
                limit.maxUsage());
        out.put(flag(limit.calendar() != null));
    }

    private static byte flag(boolean value) {
        return (byte) (value ? 1 : 0);
    }

    @SuppressWarnings("EnumOrdinal") // the script ships in the same jar, and none of this is stored
    private static byte codeOf(Enum<?> constant) {
        return (byte) constant.ordinal();
    }

    private static void write(ByteBuffer out, long... numbers) {
        for (long number : numbers) {
            out.putDouble((double) number);
        }
    }

    void complete(byte[] answer) {
        ByteBuffer in = ByteBuffer.wrap(answer);
        long now = read(in);
        for (int i = 0; i < commands.size(); i++) {
            Merged merged = commands.get(i);
            int stepCount = merged.command().steps().size();
            List<Reply.Result> results = new ArrayList<>(stepCount);
            while (results.size() < stepCount) {
                results.add(readResult(in));
            }
            if (merged.command().operation() == Operation.ACQUIRE) {
                Collections.reverse(results); // as decide.lua explains
            }
            for (int position = 0; position < merged.replies().size(); position++) {
                merged.replies()
                        .get(position)
                        .complete(new Reply(
                                now, sequence + i, position, merged.replies().size(), results));
            }
        }
    }

    private static Reply.Result readResult(ByteBuffer in) {
        int parts = in.get();
        long charges = read(in);
        return new Reply.Result(
                new CounterSnapshot(
                        read(in),
                        read(in),
                        read(in),
                        parts > 0 ? read(in) : 0,
                        parts > 0 ? read(in) : 0,
                        parts > 1 ? new CounterSnapshot.OtherLimit(read(in), read(in), read(in), read(in)) : null),
                charges);
    }

    private static long read(ByteBuffer in) {
        return (long) in.getDouble();
    }

    void fail(Throwable failure) {
        commands.forEach(merged -> merged.replies().forEach(reply -> reply.completeExceptionally(failure)));
    }

    private record Merged(Command command, List<CompletableFuture<Reply>> replies) {}
}
