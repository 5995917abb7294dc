package dev.ratelimit.core.internal.distributed;

import java.util.concurrent.CompletableFuture;

/**
 * The counters that all instances share. They are divided into lanes: a call stays within one lane, and lanes fail
 * apart. No method blocks.
 */
public interface CounterBackend {

    /** 1, or {@link HashedKey#GROUPS}. */
    int lanes();

    /** Runs a call atomically. Completing the future first withdraws a call that has not been sent. */
    CompletableFuture<Reply> send(int lane, Command call);

    /** Registers this instance as alive. It travels in lane 0. */
    CompletableFuture<Headcount> heartbeat();

    CompletableFuture<?> leave();

    CompletableFuture<?> resetAll();

    /** Connects, or tries a new connection in place of one that fails. */
    CompletableFuture<?> connect();

    void disconnect();

    /** The live instances, and whether this one was not among them before. */
    record Headcount(int instances, boolean joined) {}
}
