package dev.ratelimit.core.internal.distributed;

import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * The counters that all instances share. They are divided into shards, which can fail separately, and a command stays
 * within one shard. No method blocks.
 */
public interface CounterBackend {

    /** Either 1, or {@link HashedKey#GROUPS} if each group of keys may be on another server. */
    int shards();

    /**
     * Runs a command atomically.
     *
     * @param abandoned tells whether the caller has stopped waiting. A command that is abandoned before its turn is not
     *     sent, and its future fails.
     */
    CompletableFuture<Reply> send(int shard, Command command, BooleanSupplier abandoned);

    /** Registers this instance as alive, in shard 0. */
    CompletableFuture<Instances> heartbeat();

    /** Removes this instance from the live ones. */
    CompletableFuture<?> leave();

    CompletableFuture<?> resetAll();

    /** Connects, or opens a new connection to replace one that is failing. */
    CompletableFuture<?> connect();

    void disconnect();

    /** The number of live instances, and whether this heartbeat added one to them. */
    record Instances(int count, boolean joined) {}
}
