package dev.ratelimit.core.internal.redis;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** All that the limiter needs of a Redis client. No method blocks; every script returns one string. */
public interface ScriptClient {

    boolean isCluster();

    /** Names the Cluster node that has a key, if calls to one node share a connection. */
    default @Nullable String serverOf(byte[] key) {
        return null;
    }

    CompletableFuture<byte[]> evalSha(String sha, byte[][] keys, byte[]... arguments);

    CompletableFuture<byte[]> eval(byte[] script, byte[][] keys, byte[]... arguments);

    /** Connects, or tries a new connection in place of one that fails. */
    CompletableFuture<?> connect();

    void disconnect();
}
