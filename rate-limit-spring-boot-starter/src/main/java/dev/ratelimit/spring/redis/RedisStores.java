package dev.ratelimit.spring.redis;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.redis.RedisRemote;
import dev.ratelimit.core.share.Remote;
import dev.ratelimit.core.share.SharedStore;
import dev.ratelimit.core.share.Sharing;
import dev.ratelimit.core.store.Store;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/**
 * Makes the Redis store, and stops it at the right moment: after the web server has finished its requests, and before
 * the connection factory stops, so that it can still report what it owes.
 */
public final class RedisStores implements SmartLifecycle {

    private static final int JUST_AFTER_THE_FACTORY = 1;

    private final Supplier<RedisConnectionFactory> factory;

    private volatile @Nullable SharedStore store;

    public RedisStores(Supplier<RedisConnectionFactory> factory) {
        this.factory = factory;
    }

    public Store open(String keyPrefix, Sharing sharing, long maxSize, LongConsumer callTimer) {
        Remote remote = new RedisRemote(ScriptClients.of(factory.get(), sharing.timeout()), keyPrefix, callTimer);
        SharedStore opened = new SharedStore(remote, sharing, TimeSource.system(), maxSize);
        store = opened;
        opened.start(); // other beans may call the limiter as they start
        return opened;
    }

    @Override
    public void start() {
        Optional.ofNullable(store).ifPresent(SharedStore::start);
    }

    @Override
    public void stop() {
        Optional.ofNullable(store).ifPresent(SharedStore::close);
    }

    @Override
    public boolean isRunning() {
        return Optional.ofNullable(store).filter(SharedStore::isRunning).isPresent();
    }

    @Override
    public int getPhase() {
        return JUST_AFTER_THE_FACTORY;
    }
}
