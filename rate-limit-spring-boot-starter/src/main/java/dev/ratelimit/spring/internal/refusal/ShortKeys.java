package dev.ratelimit.spring.internal.refusal;

import dev.ratelimit.core.Keys;
import dev.ratelimit.core.internal.support.HashedKey;

/** Keeps the keys that are held for reports short, since a client may choose its own. */
final class ShortKeys {

    private static final int MAX_LENGTH = 128;

    private ShortKeys() {}

    static String of(String key) {
        return key.length() <= MAX_LENGTH ? key : key.substring(0, MAX_LENGTH) + "…" + fingerprint(key);
    }

    /** Any key but a user, an address or everyone (also at an outbound host) may be a secret, such as an API key. */
    static String masked(String key) {
        return key.equals(Keys.GLOBAL)
                        || key.startsWith(Keys.GLOBAL + " at ")
                        || key.startsWith("user:")
                        || key.startsWith("ip:")
                ? key
                : (key.startsWith("value:") ? "value:" : "") + "***" + fingerprint(key);
    }

    /** The start of the digest under which Redis stores the key. */
    private static String fingerprint(String key) {
        return HashedKey.of(key).hex().substring(0, 8);
    }
}
