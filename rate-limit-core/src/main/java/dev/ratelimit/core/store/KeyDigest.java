package dev.ratelimit.core.store;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** Stands in for a client's key where its text is too long to keep, or must not be kept. */
public final class KeyDigest {

    private static final MessageDigest PROTOTYPE = sha256();

    private KeyDigest() {}

    /** The SHA-256 of the key's UTF-8 bytes. */
    public static byte[] of(String key) {
        try {
            return ((MessageDigest) PROTOTYPE.clone()).digest(key.getBytes(StandardCharsets.UTF_8));
        } catch (CloneNotSupportedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
