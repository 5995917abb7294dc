package dev.ratelimit.core.internal.redis;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A Lua script, joined from resources. */
final class LuaScript {

    private final byte[] source;
    private final String sha;

    LuaScript(String... resources) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        try {
            for (String resource : resources) {
                try (InputStream lua = LuaScript.class.getResourceAsStream(resource + ".lua")) {
                    requireNonNull(lua, resource).transferTo(joined);
                }
            }
            source = joined.toByteArray();
            sha = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(source));
        } catch (IOException | NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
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
