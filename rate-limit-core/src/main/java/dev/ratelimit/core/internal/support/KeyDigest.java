package dev.ratelimit.core.internal.support;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Stands in for a client's key where its text is too long to keep, or must not be kept. */
public final class KeyDigest {

    private static final MessageDigest PROTOTYPE = sha256();

    private KeyDigest() {}

    /** The SHA-256 of the key's UTF-8 bytes, or of its chars if it has a lone surrogate, which UTF-8 would lose. */
    public static byte[] of(String key) {
        try {
            return ((MessageDigest) PROTOTYPE.clone()).digest(bytesOf(key));
        } catch (CloneNotSupportedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static byte[] bytesOf(String key) {
        byte[] utf8 = key.getBytes(StandardCharsets.UTF_8);
        if (new String(utf8, StandardCharsets.UTF_8).equals(key)) {
            return utf8;
        }
        ByteBuffer chars = ByteBuffer.allocate(1 + 2 * key.length()).put((byte) 0xff); // a byte that UTF-8 never uses
        chars.asCharBuffer().put(key);
        return chars.array();
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
