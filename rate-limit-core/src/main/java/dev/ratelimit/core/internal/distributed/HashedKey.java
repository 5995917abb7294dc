package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.support.KeyDigest;
import java.nio.ByteBuffer;

/** The first 128 bits of a key's digest. Redis sees only this, never the key's text. */
public record HashedKey(long high, long low) {

    /** Keys fall into this many groups, and each group is one slot of a Cluster. This is part of the stored format. */
    public static final int GROUPS = 64;

    public static HashedKey of(String key) {
        ByteBuffer digest = ByteBuffer.wrap(KeyDigest.of(key));
        return new HashedKey(digest.getLong(), digest.getLong());
    }

    static HashedKey firstOf(int group) {
        return new HashedKey((long) group << 58, 0);
    }

    public int group() {
        return (int) (high >>> 58);
    }
}
