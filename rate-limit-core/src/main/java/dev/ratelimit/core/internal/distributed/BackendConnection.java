package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The way to the shared counters: it bounds each wait, follows the shared clock, and notices outages and their end. */
final class BackendConnection {

    static final Duration BEAT_INTERVAL = Duration.ofMillis(250);

    private static final int BEATS_PER_HEARTBEAT = 4;
    /** Long enough for every instance to notice that an outage is over, and to write back. */
    private static final long RECOVERY_TIME = 2_000_000;
    /** One of each Redis data type, so that a probe needs what a decision needs: room, a primary, and permission. */
    private static final List<Limit> PROBES = Stream.of(Algorithm.FIXED_WINDOW, Algorithm.SLIDING_WINDOW_LOG)
            .map(algorithm -> new Limit("_probe", algorithm, 1, 1000, 1, 0, false, 0, 1))
            .toList();

    private final CounterBackend remote;
    private final TimeSource time;
    private final long timeoutNanos;
    private final ShardCircuitBreaker health;
    private final InstanceCounter census;
    private final AtomicLongArray skews;
    private final AtomicLongArray recoveryEnds;
    private final int lanes;
    private final AtomicBoolean recovered = new AtomicBoolean();
    private long beats;

    BackendConnection(CounterBackend remote, DistributedSettings sharing, TimeSource time) {
        this.remote = remote;
        this.time = time;
        timeoutNanos = sharing.timeout().toNanos();
        lanes = remote.lanes();
        health = new ShardCircuitBreaker(lanes);
        census = new InstanceCounter(sharing.minInstances(), time);
        skews = new AtomicLongArray(lanes);
        recoveryEnds = new AtomicLongArray(lanes);
    }

    int lanes() {
        return lanes;
    }

    int laneOf(HashedKey client) {
        return lanes == 1 ? 0 : client.group();
    }

    /** The shared clock, as far as replies have shown it. */
    long now(int lane) {
        return time.epochMicros() + skews.get(lane);
    }

    boolean isUp(int lane) {
        return health.of(lane) != ShardCircuitBreaker.State.DOWN;
    }

    /** Whether the lane is back so lately that Redis may still lack what the other instances admitted without it. */
    boolean isRecovering(int lane) {
        long ends = recoveryEnds.get(lane);
        return ends != 0 && time.epochMicros() < ends && census.instances() > 1;
    }

    boolean isDegraded() {
        return health.isDegraded();
    }

    InstanceCounter census() {
        return census;
    }

    /** When a gate that starts now must stop waiting, by {@link System#nanoTime}. */
    long deadline() {
        return System.nanoTime() + timeoutNanos;
    }

    /** Sends a call and waits for its reply, or returns null. An interrupt is kept for later: it must not skip Redis. */
    @Nullable
    Reply await(int lane, Command call, long deadline) {
        ShardCircuitBreaker.State before = health.of(lane);
        if (before == ShardCircuitBreaker.State.DOWN || deadline - System.nanoTime() <= 0) {
            return null;
        }
        long sentAt = time.epochMicros();
        CompletableFuture<Reply> future = remote.send(lane, call);
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return received(lane, sentAt, future.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS));
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } catch (ExecutionException | TimeoutException failure) {
            future.completeExceptionally(failure);
            health.failed(lane, before, failure);
            return null;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Sends a call in the background. */
    CompletableFuture<Reply> send(int lane, Command call) {
        long sentAt = time.epochMicros();
        return watch(lane, remote.send(lane, call)).thenApply(reply -> received(lane, sentAt, reply));
    }

    private <T> CompletableFuture<T> watch(int lane, CompletableFuture<T> future) {
        ShardCircuitBreaker.State before = health.of(lane);
        return future.orTimeout(timeoutNanos, TimeUnit.NANOSECONDS).whenComplete((result, failure) -> {
            if (failure != null) {
                health.failed(lane, before, failure);
            }
        });
    }

    /** The shared clock was read between sending and now, so the skew is moved only as far as that demands. */
    private Reply received(int lane, long sentAt, Reply reply) {
        health.succeeded(lane);
        long skew = skews.get(lane);
        long possible = Math.max(reply.now() - time.epochMicros(), Math.min(skew, reply.now() - sentAt));
        if (possible != skew) {
            skews.set(lane, possible);
        }
        return reply;
    }

    /** Keeps the census, and probes the lanes that fail. Called at {@link #BEAT_INTERVAL} by one thread. */
    @SuppressWarnings("FutureReturnValueIgnored") // health hears of every failure
    void beat() {
        boolean heartbeatDue = beats++ % BEATS_PER_HEARTBEAT == 0;
        if (heartbeatDue && health.isDegraded()) {
            remote.connect();
        }
        if (heartbeatDue && isUp(0)) {
            heartbeat();
        }
        // The lanes of one shard fail together, so one suspect has all probed: no request need find the others out.
        boolean suspicion =
                IntStream.range(0, lanes).anyMatch(lane -> health.of(lane) == ShardCircuitBreaker.State.SUSPECT);
        for (int lane = 0; lane < lanes; lane++) {
            if (suspicion || !isUp(lane)) {
                probe(lane);
            }
        }
    }

    CompletableFuture<?> heartbeat() {
        return watch(0, remote.heartbeat()).thenAccept(census::count);
    }

    CompletableFuture<?> probe(int lane) {
        List<Command.Step> steps = PROBES.stream()
                .map(limit -> new Command.Step(limit, HashedKey.firstOf(lane), 1, null))
                .toList();
        return send(lane, new Command(Command.Kind.CHARGE, steps))
                .thenCompose(reply -> {
                    if (lane != 0 || isUp(0)) {
                        return CompletableFuture.completedFuture(null);
                    }
                    census.unsettle();
                    return heartbeat();
                })
                .thenRun(() -> {
                    if (!isUp(lane)) {
                        recoveryEnds.set(lane, time.epochMicros() + RECOVERY_TIME);
                    }
                    if (health.recovered(lane)) {
                        recovered.set(true);
                    }
                });
    }

    /** Whether a lane has come back since this was last asked. */
    boolean takeRecovery() {
        return recovered.getAndSet(false);
    }
}
