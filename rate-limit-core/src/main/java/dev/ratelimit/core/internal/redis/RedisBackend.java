package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.CounterBackend;
import dev.ratelimit.core.internal.distributed.HashedKey;
import dev.ratelimit.core.internal.distributed.Reply;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The shared counters in Redis. A Cluster has a lane for each group of clients; any other Redis has one. */
public final class RedisBackend implements CounterBackend {

    private static final LuaScript DECIDE =
            new LuaScript("common", "fixed-window", "sliding-window-log", "sliding-window-counter", "bucket", "decide");
    private static final LuaScript HEARTBEAT = new LuaScript("heartbeat");
    private static final LuaScript RESET_ALL = new LuaScript("reset-all");

    /** An instance that has missed this many milliseconds of heartbeats is no longer counted. */
    private static final String HEARTBEAT_LIFETIME = "5000";

    private final ScriptClient client;
    private final KeyFormat format;
    private final LongConsumer callTimer;
    private final List<CommandBatcher> lanes;
    private final byte[] instance = KeyFormat.bytes(UUID.randomUUID().toString());

    /** The timer hears the nanoseconds of each round trip that decides or syncs. */
    public RedisBackend(ScriptClient client, String keyPrefix, LongConsumer callTimer) {
        this.client = client;
        this.callTimer = callTimer;
        format = new KeyFormat(keyPrefix);
        lanes = Stream.generate(() -> new CommandBatcher(this::run))
                .limit(client.isCluster() ? HashedKey.GROUPS : 1)
                .toList();
    }

    @Override
    public int lanes() {
        return lanes.size();
    }

    @Override
    public CompletableFuture<Reply> send(int lane, Command call) {
        return lanes.get(lane).submit(call);
    }

    private CompletableFuture<byte[]> run(CommandBatch batch) {
        long start = System.nanoTime();
        return DECIDE.run(client, batch.keys(format), batch.argument())
                .whenComplete((reply, failure) -> callTimer.accept(System.nanoTime() - start));
    }

    @Override
    public CompletableFuture<Headcount> heartbeat() {
        return register(HEARTBEAT_LIFETIME)
                .thenApply(ByteBuffer::wrap)
                .thenApply(reply -> new Headcount(reply.getInt(), reply.getInt() > 0));
    }

    @Override
    public CompletableFuture<?> leave() {
        return register("0");
    }

    private CompletableFuture<byte[]> register(String lifetime) {
        return HEARTBEAT.run(client, new byte[][] {format.instances()}, instance, KeyFormat.bytes(lifetime));
    }

    @Override
    public CompletableFuture<?> resetAll() {
        return CompletableFuture.allOf(IntStream.range(0, lanes())
                .mapToObj(lane -> resetFrom(lane, new byte[] {'0'}))
                .toArray(CompletableFuture[]::new));
    }

    private CompletableFuture<?> resetFrom(int lane, byte[] cursor) {
        byte[] pattern = format.counters(client.isCluster() ? Integer.toString(lane) : "*");
        return RESET_ALL
                .run(client, new byte[][] {format.named(lane, "_reset")}, cursor, pattern)
                .thenCompose(next -> Arrays.equals(next, new byte[] {'0'})
                        ? CompletableFuture.completedFuture(null)
                        : resetFrom(lane, next));
    }

    @Override
    public CompletableFuture<?> connect() {
        return client.connect();
    }

    @Override
    public void disconnect() {
        client.disconnect();
    }
}
