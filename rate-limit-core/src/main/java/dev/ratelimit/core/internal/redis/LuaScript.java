package dev.ratelimit.core.internal.redis;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A Lua script, which Redis is asked to run by its digest. */
final class LuaScript {

    private final byte[] source;
    private final String sha;

    LuaScript(String text) {
        source = KeyFormat.bytes(text);
        try {
            sha = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(source));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    static String read(String resource) {
        try (InputStream lua = LuaScript.class.getResourceAsStream(resource + ".lua")) {
            return KeyFormat.text(requireNonNull(lua, resource).readAllBytes());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Sends the source only to a server that lacks it, as after a restart, a failover or SCRIPT FLUSH. */
    CompletableFuture<byte[]> run(ScriptClient client, byte[][] keys, byte[]... arguments) {
        return client.evalSha(sha, keys, arguments)
                .exceptionallyCompose(failure -> mentions(failure, "NOSCRIPT")
                        ? client.eval(source, keys, arguments)
                        : CompletableFuture.failedFuture(failure));
    }

    /** Redis clients wrap the server's error in exceptions of their own, so it is known only by its text. */
    static boolean mentions(@Nullable Throwable failure, String error) {
        return failure != null
                && (String.valueOf(failure.getMessage()).contains(error) || mentions(failure.getCause(), error));
    }
}
