package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.backend.Adjustment;
import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.interpreter.MemoryBackend;
import dev.ratelimit.core.internal.interpreter.MemoryTable;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.HashedKey;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** The shared counters of one policy, in memory, behind a network that treats syncs badly. Single-threaded and seeded. */
final class SimulatedRedis {

    enum Fault {
        NONE,
        /** By up to 300 ms each way. */
        DELAYED,
        /** One in five, on the way there or back; never two in a row, which would be an outage. */
        LOST,
        /** One in five runs twice. */
        REPEATED
    }

    long calls;
    boolean down;

    /** Whether every reply takes 230 to 300 ms, and every fifth write-back runs twice. */
    boolean slow;

    /** While it is slow, the chance that a reply never comes. */
    double lossRate;

    int lostCharges;

    /** If positive, it runs one command after another, and each takes this long. */
    long nanosPerCommand;

    private final TimeSource time;
    private final Fault fault;
    private final Random random = new Random(42);
    private final ManualScheduler scheduler;
    private final MemoryTable table = new MemoryTable();
    private final Map<HashedKey, Command.Step> lastSteps = new HashMap<>();
    private final Set<Object> instances = new HashSet<>();
    private long busyUntil;
    private long connections;

    SimulatedRedis(TimeSource time, ManualScheduler scheduler, Fault fault) {
        this.scheduler = scheduler;
        this.time = time;
        this.fault = fault;
    }

    /** The usage in the present windows. */
    long totalCharged() {
        return lastSteps.values().stream()
                .map(step -> new Command.Step(step.request(), step.key(), List.of()))
                .map(step -> table.run(0, new Command(Operation.PEEK, List.of(step)), time.epochMicros()))
                .mapToLong(reply -> reply.results().get(0).before().used())
                .sum();
    }

    private void later(Runnable event) {
        scheduler.after(random.nextInt(300_000) * 1000L, event);
    }

    private Reply run(Command command, Connection from) {
        return run(command, 1, from);
    }

    private Reply run(Command command, int callers, Connection from) {
        command.steps().forEach(step -> lastSteps.put(step.key(), step));
        return table.run(from.id, command, callers, time.epochMicros());
    }

    final class Connection extends MemoryBackend {

        private final long id = ++connections << 32;
        private boolean lostTheLast;

        Connection() {
            super(table, time);
        }

        @Override
        public void send(Call call) {
            var unused = replyTo(call).whenComplete((reply, failure) -> {
                if (failure == null) {
                    call.complete(reply);
                } else {
                    call.fail(failure);
                }
            });
        }

        private CompletableFuture<Reply> replyTo(Call call) {
            Command command = call.command();
            if (down) {
                return CompletableFuture.failedFuture(new IOException("down"));
            }
            if (command.operation() == Operation.CHARGE) { // a probe
                return CompletableFuture.completedFuture(table.run(id, command, time.epochMicros()));
            }
            calls++;
            if (nanosPerCommand > 0) {
                return inTurn(call);
            }
            var unused = call.callers(); // nobody can join a call that leaves at once
            if (slow) {
                return slowly(command);
            }
            return command.operation() == Operation.PEEK
                    ? sync(command)
                    : CompletableFuture.completedFuture(run(command, this));
        }

        private CompletableFuture<Reply> inTurn(Call call) {
            CompletableFuture<Reply> answer = new CompletableFuture<>();
            busyUntil = Math.max(busyUntil, scheduler.nanoTime()) + nanosPerCommand;
            scheduler.after(
                    busyUntil - scheduler.nanoTime(), () -> answer.complete(run(call.command(), call.callers(), this)));
            return answer;
        }

        private CompletableFuture<Reply> slowly(Command command) {
            Reply reply = run(command, this);
            if (command.steps().get(0).adjustments().stream().anyMatch(Adjustment.UsageReport.class::isInstance)
                    && command.operation() == Operation.PEEK
                    && random.nextInt(5) == 0) {
                later(() -> run(command, this));
            }
            CompletableFuture<Reply> answer = new CompletableFuture<>();
            if (random.nextDouble() < lossRate) {
                lostCharges += reply.charged(0) ? 1 : 0;
            } else {
                scheduler.after((230 + random.nextInt(70)) * 1_000_000L, () -> answer.complete(reply));
            }
            return answer;
        }

        private CompletableFuture<Reply> sync(Command command) {
            boolean hit = random.nextInt(5) == 0;
            lostTheLast = fault == Fault.LOST && hit && !lostTheLast;
            if ((lostTheLast && random.nextBoolean()) || (fault == Fault.REPEATED && hit)) {
                run(command, this);
            }
            if (lostTheLast) {
                return CompletableFuture.failedFuture(new TimeoutException());
            }
            if (fault != Fault.DELAYED) {
                return CompletableFuture.completedFuture(run(command, this));
            }
            CompletableFuture<Reply> answer = new CompletableFuture<>();
            later(() -> {
                Reply reply = run(command, this);
                later(() -> answer.complete(reply));
            });
            return answer;
        }

        @Override
        public CompletableFuture<Instances> heartbeat() {
            if (down) {
                return CompletableFuture.failedFuture(new IOException("down"));
            }
            boolean joined = instances.add(this);
            return CompletableFuture.completedFuture(new Instances(instances.size(), joined));
        }
    }
}
