package dev.ratelimit.core.internal.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.CounterBackend;
import dev.ratelimit.core.internal.distributed.HashedKey;
import dev.ratelimit.core.internal.distributed.Reply;
import dev.ratelimit.core.internal.support.Futures;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The shared counters in Redis. On a Cluster, each group of keys is a shard. Any other Redis is one shard. */
public final class RedisBackend implements CounterBackend {

    private static final LuaScript DECIDE =
            new LuaScript("common", "fixed-window", "sliding-window-log", "sliding-window-counter", "bucket", "decide");
    private static final LuaScript HEARTBEAT = new LuaScript("heartbeat");
    private static final LuaScript RESET_ALL = new LuaScript("reset-all");

    /** An instance that has sent no heartbeat for this many milliseconds is no longer counted. */
    private static final String HEARTBEAT_LIFETIME = "5000";

    private final ScriptClient client;
    private final KeyFormat format;
    private final List<CommandBatcher> batchers;
    private final String instance = UUID.randomUUID().toString();

    /** The timer is told the nanoseconds of each round trip that carries commands. */
    public RedisBackend(ScriptClient client, String keyPrefix, LongConsumer roundTripTimer) {
        this.client = client;
        format = new KeyFormat(keyPrefix);
        batchers = Stream.generate(() -> new CommandBatcher(this::run, roundTripTimer))
                .limit(client.isCluster() ? HashedKey.GROUPS : 1)
                .toList();
    }

    @Override
    public int shards() {
        return batchers.size();
    }

    @Override
    public CompletableFuture<Reply> send(int shard, Command command, BooleanSupplier abandoned) {
        return batchers.get(shard).submit(command, abandoned);
    }

    private CompletableFuture<byte[]> run(CommandBatch batch) {
        return DECIDE.run(client, batch.keys(format, instance), batch.argument());
    }

    @Override
    public CompletableFuture<Instances> heartbeat() {
        return register(HEARTBEAT_LIFETIME)
                .thenApply(ByteBuffer::wrap)
                .thenApply(reply -> new Instances(reply.getInt(), reply.getInt() > 0));
    }

    @Override
    public CompletableFuture<?> leave() {
        return register("0");
    }

    private CompletableFuture<byte[]> register(String lifetime) {
        return HEARTBEAT.run(
                client, new byte[][] {format.instances()}, KeyFormat.bytes(instance), KeyFormat.bytes(lifetime));
    }

    @Override
    public CompletableFuture<?> resetAll() {
        return Futures.allOf(IntStream.range(0, shards())
                .mapToObj(shard -> resetFrom(shard, new byte[] {'0'}))
                .toList());
    }

    private CompletableFuture<?> resetFrom(int shard, byte[] cursor) {
        byte[] pattern = format.countersPattern(client.isCluster() ? Integer.toString(shard) : "*");
        return RESET_ALL
                .run(client, new byte[][] {format.internal(shard, "_reset")}, cursor, pattern)
                .thenCompose(
                        next -> Arrays.equals(next, new byte[] {'0'}) ? completedFuture(null) : resetFrom(shard, next));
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
