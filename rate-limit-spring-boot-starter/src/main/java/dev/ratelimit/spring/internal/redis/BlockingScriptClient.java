package dev.ratelimit.spring.internal.redis;

import dev.ratelimit.core.internal.redis.ScriptClient;
import dev.ratelimit.core.internal.support.HashedKey;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisScriptingCommands;
import org.springframework.data.redis.connection.ReturnType;

/** Runs each call on a thread of its own, so that a caller can stop waiting before the Redis client does. */
final class BlockingScriptClient implements ScriptClient {

    /** Enough for every shard of a Cluster to have four batches in flight, and for the heartbeats. */
    private static final int MOST_THREADS = 4 * HashedKey.GROUPS + 8;

    private final RedisConnectionFactory factory;
    private final boolean cluster;
    /** A call that nobody waits for any more must not keep its shard's batch in flight until the Redis client gives up. */
    private final long patienceMillis;

    private final WorkerPool workers = new WorkerPool("rate-limit-redis", MOST_THREADS);

    BlockingScriptClient(RedisConnectionFactory factory, boolean cluster, Duration timeout) {
        patienceMillis = timeout.toMillis() + 2000;
        this.factory = factory;
        this.cluster = cluster;
    }

    @Override
    public boolean isCluster() {
        return cluster;
    }

    @Override
    public CompletableFuture<byte[]> evalSha(String sha, byte[][] keys, byte[]... arguments) {
        return run(redis -> redis.evalSha(sha, ReturnType.VALUE, keys.length, join(keys, arguments)));
    }

    @Override
    public CompletableFuture<byte[]> eval(byte[] script, byte[][] keys, byte[]... arguments) {
        return run(redis -> redis.eval(script, ReturnType.VALUE, keys.length, join(keys, arguments)));
    }

    /** The connection comes straight from the factory, so it is never one that the application's transaction or pipeline is using. */
    private CompletableFuture<byte[]> run(Function<RedisScriptingCommands, byte[]> command) {
        return workers.supply(() -> {
                    try (RedisConnection connection = factory.getConnection()) {
                        return command.apply(connection.scriptingCommands());
                    }
                })
                .orTimeout(patienceMillis, TimeUnit.MILLISECONDS);
    }

    /** Each call borrows a connection, and the factory replaces those that fail. */
    @Override
    public CompletableFuture<?> connect() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void disconnect() {}

    private static byte[][] join(byte[][] keys, byte[][] arguments) {
        byte[][] joined = Arrays.copyOf(keys, keys.length + arguments.length);
        System.arraycopy(arguments, 0, joined, keys.length, arguments.length);
        return joined;
    }
}
