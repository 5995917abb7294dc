package dev.ratelimit.spring.internal.redis;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.redis.ScriptClient;
import dev.ratelimit.spring.internal.redis.LettuceConnector.Connection;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Runs scripts on a connection of the limiter's own. The factory's shared connection would queue without bound in an
 * outage, and come back up to 30 seconds after Redis does, whereas this one is simply replaced. It is asynchronous, so a
 * request needs no second thread in order to stop waiting.
 */
final class LettuceScriptClient implements ScriptClient {

    /** A frozen server keeps an attempt waiting for the command timeout, while its successor may be up already. */
    private static final Duration PATIENCE = Duration.ofSeconds(3);
    /** Enough to outlast the default command timeout of a minute. */
    private static final int MOST_ATTEMPTS = 24;

    private final LettuceConnectionFactory factory;
    private final LettuceConnector connector;
    private @Nullable SentinelWatcher sentinel;
    private final WorkerPool workers = new WorkerPool("rate-limit-connect", MOST_ATTEMPTS);
    private volatile @Nullable Connection current;
    private volatile Throwable lastFailure = new IllegalStateException("not connected yet");

    private CompletableFuture<?> attempt = CompletableFuture.completedFuture(null);
    private long attemptedAt;
    private long attempts;
    /** Attempts up to this one have been overtaken. */
    private long overtaken;

    LettuceScriptClient(LettuceConnectionFactory factory, Duration timeout) {
        this.factory = factory;
        connector = new LettuceConnector(factory, timeout);
    }

    @Override
    public boolean isCluster() {
        return factory.isClusterAware();
    }

    @Override
    public @Nullable String serverOf(byte[] key) {
        Connection connection = current;
        RedisClusterNode node =
                connection != null && connection.channel() instanceof StatefulRedisClusterConnection<?, ?> cluster
                        ? cluster.getPartitions().getMasterBySlot(SlotHash.getSlot(key))
                        : null;
        return node == null ? null : node.getNodeId();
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
        if (sentinel == null && factory.isRedisSentinelAware()) {
            sentinel = new SentinelWatcher(factory, this::reconnect);
        }
        if (attempt.isDone() || System.nanoTime() - attemptedAt > PATIENCE.toNanos()) {
            reconnect();
        }
        return attempt;
    }

    private synchronized void reconnect() {
        long number = ++attempts;
        attemptedAt = System.nanoTime();
        attempt = workers.supply(connector::open).whenComplete((opened, failure) -> ended(number, opened, failure));
    }

    private synchronized void ended(long number, @Nullable Connection opened, @Nullable Throwable failure) {
        Connection old = current;
        if (number <= overtaken) {
            close(opened);
        } else if (opened != null) {
            overtaken = number;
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
        overtaken = attempts;
        if (sentinel != null) {
            sentinel.close();
            sentinel = null;
        }
        Connection last = current;
        current = null;
        if (last != null) {
            last.channel().close(); // to the end, or the factory would close it again and complain
        }
        connector.close();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // nothing is to be done about a failure to close
    private static void close(@Nullable Connection connection) {
        if (connection != null) {
            connection.channel().closeAsync();
        }
    }
}
