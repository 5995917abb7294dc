package dev.ratelimit.spring.internal.redis;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.redis.ScriptClient;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Opens a connection of its own with the factory's client, and so with all of its settings. The factory's shared
 * connection would queue without bound in an outage, and come back up to 30 seconds after Redis does; this one is
 * replaced instead. It is asynchronous, so a request needs no second thread in order to stop waiting.
 */
final class LettuceScriptClient implements ScriptClient {

    /** A frozen server keeps an attempt waiting for the command timeout, while its successor may be up already. */
    private static final Duration PATIENCE = Duration.ofSeconds(3);
    /** Enough to outlast the default command timeout of a minute. */
    private static final int MOST_ATTEMPTS = 24;

    private final LettuceConnectionFactory factory;
    private final WorkerPool workers = new WorkerPool("rate-limit-connect", MOST_ATTEMPTS);
    private volatile @Nullable Connection current;
    private volatile Throwable lastFailure = new IllegalStateException("not connected yet");

    private CompletableFuture<?> attempt = CompletableFuture.completedFuture(null);
    private long attemptedAt;
    private long attempts;
    /** Attempts up to this one have been overtaken. */
    private long settled;

    LettuceScriptClient(LettuceConnectionFactory factory) {
        this.factory = factory;
    }

    @Override
    public boolean isCluster() {
        return factory.isClusterAware();
    }

    @Override
    public CompletableFuture<byte[]> evalSha(String sha, byte[][] keys, byte[]... arguments) {
        return run(redis -> redis.evalsha(sha, ScriptOutputType.VALUE, keys, arguments));
    }

    @Override
    public CompletableFuture<byte[]> eval(byte[] script, byte[][] keys, byte[]... arguments) {
        return run(redis -> redis.eval(script, ScriptOutputType.VALUE, keys, arguments));
    }

    private CompletableFuture<byte[]> run(
            Function<RedisScriptingAsyncCommands<byte[], byte[]>, RedisFuture<byte[]>> command) {
        Connection connection = current;
        if (connection == null) {
            return CompletableFuture.failedFuture(lastFailure);
        }
        try {
            return command.apply(connection.commands()).toCompletableFuture();
        } catch (RuntimeException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    @Override
    public synchronized CompletableFuture<?> connect() {
        if (attempt.isDone() || System.nanoTime() - attemptedAt > PATIENCE.toNanos()) {
            long number = ++attempts;
            attemptedAt = System.nanoTime();
            attempt = workers.supply(this::open).whenComplete((opened, failure) -> ended(number, opened, failure));
        }
        return attempt;
    }

    private Connection open() {
        AbstractRedisClient client = factory.getRequiredNativeClient();
        if (client instanceof RedisClusterClient cluster) {
            if (current != null) {
                cluster.refreshPartitionsAsync(); // a failover is not noticed otherwise
            }
            StatefulRedisClusterConnection<byte[], byte[]> connection = cluster.connect(ByteArrayCodec.INSTANCE);
            return new Connection(connection, connection.async());
        }
        StatefulRedisConnection<byte[], byte[]> connection = ((RedisClient) client).connect(ByteArrayCodec.INSTANCE);
        return new Connection(connection, connection.async());
    }

    private synchronized void ended(long number, @Nullable Connection opened, @Nullable Throwable failure) {
        Connection old = current;
        if (number <= settled) {
            close(opened);
        } else if (opened != null) {
            settled = number;
            current = opened;
            // Calls may still be in flight on it.
            CompletableFuture.delayedExecutor(300, TimeUnit.MILLISECONDS, Runnable::run)
                    .execute(() -> close(old));
        } else if (old == null || !old.channel().isOpen()) {
            lastFailure = requireNonNull(failure);
            current = null;
            close(old);
        }
    }

    @Override
    public synchronized void disconnect() {
        settled = attempts;
        Connection last = current;
        current = null;
        if (last != null) {
            last.channel().close(); // to the end, or the factory would close it again and complain
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // nothing is to be done about a failure to close
    private static void close(@Nullable Connection connection) {
        if (connection != null) {
            connection.channel().closeAsync();
        }
    }

    private record Connection(
            StatefulConnection<byte[], byte[]> channel, RedisScriptingAsyncCommands<byte[], byte[]> commands) {}
}
