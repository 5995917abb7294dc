package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.internal.support.KeyDigest;
import java.nio.ByteBuffer;

/** A client's key as it is shared: 128 bits of its digest, never its text. */
public record HashedKey(long high, long low) {

    /** Clients fall into this many groups, each of which is one slot of a Cluster. Part of the stored format. */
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
