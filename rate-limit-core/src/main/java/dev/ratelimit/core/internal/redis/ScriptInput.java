package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.Charge;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.WindowCalendar;
import dev.ratelimit.core.internal.backend.Adjustment;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.store.Operation;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The keys and the argument of one script call, in the form that {@code decide.lua} reads. Numbers travel as packed doubles,
 * which Lua reads exactly and without parsing.
 */
final class ScriptInput {

    /** The operations that the script has besides those of {@link Operation}. */
    private static final char TEST = 't';

    private static final char USAGE = 'u';
    private static final char GIVE_BACK = 'g';

    private static final char PEEK = 'p';

    /** As much of an ID as a double holds exactly. */
    private static final long EXACT_BITS = (1L << 52) - 1;

    /** The most that a step takes, with its own limit, its calendar and its adjustment. */
    private static final int MAX_STEP_BYTES = 12 + 25 * Double.BYTES;

    private final KeyFormat format;
    private final String instance;
    private final boolean oneKeyOnly;
    private final List<byte[]> keys = new ArrayList<>();
    private final Set<Algorithm> algorithms = EnumSet.noneOf(Algorithm.class);
    private boolean hasAdjustments;
    private ByteBuffer out = ByteBuffer.allocate(Double.BYTES + MAX_STEP_BYTES);

    /** The last step, if the next one may repeat it. */
    private @Nullable Step repeatable;

    private int lastStepAt;

    ScriptInput(KeyFormat format, String instance, boolean oneKeyOnly, long expiresAt) {
        this.format = format;
        this.instance = instance;
        this.oneKeyOnly = oneKeyOnly;
        write(expiresAt);
    }

    byte[][] keys() {
        return keys.toArray(new byte[0][]);
    }

    byte[] argument() {
        return Arrays.copyOf(out.array(), out.position());
    }

    /** The script with just what these commands need. */
    LuaScript scriptFrom(DecideScripts scripts) {
        return scripts.of(algorithms, hasAdjustments);
    }

    /**
     * Adds a command that stands for a number of identical ones.
     *
     * @param now an estimate of Redis's clock, which tells what calendar boundaries it will need
     */
    void add(Command command, int requests, long now) {
        List<Command.Step> steps = command.steps();
        boolean acquires = command.operation() == Operation.ACQUIRE;
        for (int i = 1; acquires && i < steps.size(); i++) { // as admit.lua explains
            addAdjustments(steps.get(i), now);
            addStep(TEST, steps.get(i), requests, true, now);
        }
        char operation = Character.toLowerCase(command.operation().name().charAt(0));
        for (int i = 0; i < steps.size(); i++) {
            if (i == 0 || !acquires) {
                addAdjustments(steps.get(i), now);
            }
            addStep(operation, steps.get(i), requests, acquires && i < steps.size() - 1, now);
        }
    }

    private void addStep(char operation, Command.Step step, int requests, boolean continues, long now) {
        Limit limit = step.request().limit();
        Step next = new Step(operation, limit, requests, step.request().cost(), continues);
        List<Adjustment> adjustments = step.adjustments();
        Adjustment last = adjustments.isEmpty() ? null : adjustments.get(adjustments.size() - 1);
        if (operation == PEEK
                && next.cost() == 0
                && last != null
                && !limit.isConcurrency()
                && limit.equals(last.limit())) {
            repeatLastStep(); // as decide.lua explains
            return;
        }
        keys.add(format.counter(limit, step.key()));
        if (last != null && adjustments.get(0) instanceof Adjustment.LeaseChange lease) {
            write(next, true, now);
            out.put(ordinalOf(lease.kind()));
            write(lease.lifetime(), lease.holder() & EXACT_BITS, lease.number(), lease.cost());
        } else if (next.equals(repeatable)) {
            repeatLastStep();
        } else {
            write(next, false, now);
        }
    }

    /** Reading a step is a good part of the script's work, and most steps differ only in their keys. */
    private void repeatLastStep() {
        out.putShort(lastStepAt, (short) (out.getShort(lastStepAt) + 1));
    }

    private void addAdjustments(Command.Step step, long now) {
        for (Adjustment adjustment : step.adjustments()) {
            if (adjustment instanceof Adjustment.UsageReport report) {
                addReport(step, report, now);
            } else if (adjustment instanceof Adjustment.Refund refund) {
                addRefund(step, refund, now);
            }
        }
    }

    private void addReport(Command.Step step, Adjustment.UsageReport report, long now) {
        byte[] marker = format.lastReport(
                report.limit(), step.key(), report.detached() ? instance + "-" + report.sequence() : instance);
        if (report.older() > 0) {
            startAdjustment(USAGE, step, report, marker, now);
            write(report.sequence(), 0, report.older(), report.olderAt(), report.olderEnd());
        }
        startAdjustment(USAGE, step, report, marker, now);
        write(report.sequence(), 1, report.newer(), report.newerAt(), report.newerEnd());
    }

    private void addRefund(Command.Step step, Adjustment.Refund refund, long now) {
        // The counter's key stands in for the marker in a call that may have only one key.
        byte[] marker = oneKeyOnly
                ? format.counter(step.request().limit(), step.key())
                : format.refund(step.key(), instance, refund.sequence());
        Charge charge = refund.charge();
        Charge.Position position = charge.position();
        startAdjustment(GIVE_BACK, step, refund, marker, now);
        write(refund.unused(), refund.receivedBy(), refund.limit().refundReach(), refund.windowEnd());
        write(charge.cost(), charge.at(), charge.heldUntil(), position.used(), position.credit(), position.refunded());
    }

    private void startAdjustment(char operation, Command.Step step, Adjustment adjustment, byte[] marker, long now) {
        hasAdjustments = true;
        Collections.addAll(keys, format.counter(step.request().limit(), step.key()), marker);
        write(new Step(operation, adjustment.limit(), 0, 0, false), true, now);
    }

    private void write(Step step, boolean hasAdjustment, long now) {
        if (out.remaining() < MAX_STEP_BYTES) {
            out = ByteBuffer.allocate(2 * out.capacity()).put(out.flip());
        }
        repeatable = hasAdjustment ? null : step;
        lastStepAt = out.position();
        Limit limit = step.limit();
        Limit.Ceiling ceiling = limit.ceiling(step.cost());
        Algorithm algorithm = limit.algorithm();
        algorithms.add(algorithm);
        out.putShort((short) 1).put((byte) step.operation()).put(DecideScripts.codeOf(algorithm));
        write(limit.count(), limit.period(), limit.capacity(), limit.maxAdmitted(), limit.maxUsage());
        write(step.requests(), step.cost(), ceiling.whole(), ceiling.fraction());
        out.put(flag(limit.shadow()))
                .put(flag(step.continues()))
                .put(flag(algorithm != Algorithm.SLIDING_WINDOW_LOG && algorithm != Algorithm.CONCURRENCY))
                .put(flag(limit.isGuessed()
                        || step.operation() == PEEK
                        || step.operation() == TEST
                        || step.operation() == GIVE_BACK))
                .put(flag(limit.own() != null))
                .put(flag(limit.calendar() != null))
                .put(flag(hasAdjustment));
        if (limit.own() != null) {
            write(limit.own().count(), limit.own().storedCapacity());
        }
        writeCalendar(limit.calendar(), now);
    }

    /** Lua knows no zones, so it gets the boundaries of the previous, the present and the next window, and chooses by its clock. */
    private void writeCalendar(@Nullable WindowCalendar calendar, long now) {
        if (calendar != null) {
            long start = calendar.start(now);
            long end = calendar.end(now);
            write(calendar.start(start - 1), start, end, calendar.end(end));
            out.put(flag(calendar.provisional()));
        }
    }

    private void write(long... numbers) {
        for (long number : numbers) {
            out.putDouble((double) number);
        }
    }

    private static byte flag(boolean value) {
        return (byte) (value ? 1 : 0);
    }

    @SuppressWarnings("EnumOrdinal") // the script ships in the same jar, and none of this is stored
    static byte ordinalOf(Enum<?> constant) {
        return (byte) constant.ordinal();
    }

    private record Step(char operation, Limit limit, int requests, long cost, boolean continues) {}
}
