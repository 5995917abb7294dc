package dev.ratelimit.spring.internal.redis;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.internal.support.BackgroundThread;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.sentinel.api.StatefulRedisSentinelConnection;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/**
 * Notices when Sentinel names another primary. In a planned failover the old primary goes on accepting writes for about
 * ten seconds and then loses them, and Lettuce would stay connected to it all that time.
 */
final class SentinelWatcher implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(SentinelWatcher.class);
    private static final Duration INTERVAL = Duration.ofMillis(200);
    private static final Duration TIMEOUT = Duration.ofSeconds(1);

    private final LettuceConnectionFactory factory;
    private final Runnable onFailover;
    private final BackgroundThread thread = new BackgroundThread("rate-limit-sentinel");
    private final AtomicReference<@Nullable StatefulRedisSentinelConnection<String, String>> connection =
            new AtomicReference<>();
    private @Nullable SocketAddress primary;

    SentinelWatcher(LettuceConnectionFactory factory, Runnable onFailover) {
        this.factory = factory;
        this.onFailover = onFailover;
        thread.every(INTERVAL, this::check);
    }

    private void check() {
        String name = requireNonNull(
                        requireNonNull(factory.getSentinelConfiguration()).getMaster())
                .getName();
        try {
            SocketAddress named = connected().sync().getMasterAddrByName(name);
            if (primary != null && !primary.equals(named)) {
                onFailover.run();
            }
            primary = named;
        } catch (RedisException e) {
            LOG.debug("A Sentinel did not answer, so the next check connects again", e);
            disconnect();
        }
    }

    private StatefulRedisSentinelConnection<String, String> connected() {
        StatefulRedisSentinelConnection<String, String> sentinel = connection.get();
        if (sentinel == null) {
            sentinel = ((RedisClient) factory.getRequiredNativeClient()).connectSentinel();
            sentinel.setTimeout(TIMEOUT);
            connection.set(sentinel);
        }
        return sentinel;
    }

    private void disconnect() {
        StatefulRedisSentinelConnection<String, String> sentinel = connection.getAndSet(null);
        if (sentinel != null) {
            sentinel.close();
        }
    }

    @Override
    public void close() {
        thread.close();
        disconnect();
    }
}
