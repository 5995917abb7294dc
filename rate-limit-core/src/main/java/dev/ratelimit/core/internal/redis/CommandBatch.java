package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.algorithm.CounterSnapshot;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.HashedKey;
import dev.ratelimit.core.internal.distributed.PendingUsage;
import dev.ratelimit.core.internal.distributed.Reply;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * The calls of one round trip. Identical requests are merged into one call with a count.
 *
 * <p>Arguments and reply are packed doubles, which Lua reads exactly and without parsing. {@code decide.lua} is the
 * other side of this format.
 */
final class CommandBatch {

    /** Redis runs nothing else during a script, so a batch is kept to about a millisecond. */
    private static final int MOST_STEPS = 128;

    private static final int CALL_BYTES = 1 + 2 * Integer.BYTES;
    private static final int STEP_BYTES = 3 + 12 * Double.BYTES;

    private final long sequence;
    private final List<Merged> calls = new ArrayList<>();
    private final Map<HashedKey, Merged> lastOfClient = new HashMap<>();
    private int steps;

    CommandBatch(long number) {
        sequence = number * MOST_STEPS;
    }

    boolean isFull() {
        return steps >= MOST_STEPS;
    }

    boolean isEmpty() {
        return steps == 0;
    }

    void add(Command call, CompletableFuture<Reply> waiter) {
        HashedKey client = call.steps().get(0).client();
        Merged merged = lastOfClient.get(client);
        if (merged == null
                || call.kind() != Command.Kind.ACQUIRE
                || !merged.call().equals(call)) {
            merged = new Merged(call, new ArrayList<>(1));
            calls.add(merged);
            lastOfClient.put(client, merged);
            steps += call.steps().size();
        }
        merged.waiters().add(waiter);
    }

    byte[][] keys(KeyFormat format) {
        List<byte[]> keys = new ArrayList<>(steps);
        for (Merged merged : calls) {
            for (Command.Step step : merged.call().steps()) {
                keys.add(format.counter(step.limit(), step.client()));
                if (merged.call().kind() == Command.Kind.REFUND) {
                    keys.add(format.named(step.client().group(), "_refund:" + UUID.randomUUID()));
                }
            }
        }
        return keys.toArray(byte[][]::new);
    }

    @SuppressWarnings("EnumOrdinal") // the script ships in the same jar, and nothing of this is stored
    byte[] argument() {
        ByteBuffer out = ByteBuffer.allocate(calls.size() * CALL_BYTES + steps * STEP_BYTES);
        for (Merged merged : calls) {
            Command call = merged.call();
            out.put((byte) call.kind().ordinal())
                    .putInt(call.steps().size())
                    .putInt(merged.waiters().size());
            for (Command.Step step : call.steps()) {
                Limit limit = step.limit();
                Limit.Ceiling ceiling = limit.ceiling(step.cost());
                out.put((byte) limit.algorithm().ordinal())
                        .put(flag(limit.shadow()))
                        .put(flag(step.chargedLate()));
                put(out, limit.count(), limit.period(), limit.capacity(), limit.largestUsage());
                put(out, step.cost(), ceiling.whole(), ceiling.fraction(), step.chargedAt());
                PendingUsage late = step.backlog();
                if (late == null) {
                    put(out, 0, 0, 0, 0);
                } else {
                    put(out, late.older(), late.olderAt(), late.newer(), late.newerAt());
                }
            }
        }
        return out.array();
    }

    void complete(byte[] reply) {
        ByteBuffer in = ByteBuffer.wrap(reply);
        long now = next(in);
        for (int i = 0; i < calls.size(); i++) {
            Merged merged = calls.get(i);
            int stepCount = merged.call().steps().size();
            List<Reply.Result> results = new ArrayList<>(stepCount);
            while (results.size() < stepCount) {
                results.add(new Reply.Result(
                        new CounterSnapshot(next(in), next(in), next(in), next(in), next(in)), next(in)));
            }
            for (int place = 0; place < merged.waiters().size(); place++) {
                merged.waiters().get(place).complete(new Reply(now, sequence + i, place, results));
            }
        }
    }

    void fail(Throwable failure) {
        calls.forEach(merged -> merged.waiters().forEach(waiter -> waiter.completeExceptionally(failure)));
    }

    private static byte flag(boolean set) {
        return (byte) (set ? 1 : 0);
    }

    private static void put(ByteBuffer out, long a, long b, long c, long d) {
        out.putDouble((double) a).putDouble((double) b).putDouble((double) c).putDouble((double) d);
    }

    private static long next(ByteBuffer in) {
        return (long) in.getDouble();
    }

    private record Merged(Command call, List<CompletableFuture<Reply>> waiters) {}
}
