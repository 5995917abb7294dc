package dev.ratelimit.core.share;

import dev.ratelimit.core.store.KeyDigest;
import java.nio.ByteBuffer;

/** A client's key as it is shared: 128 bits of its digest, never its text. */
public record Client(long high, long low) {

    /** Clients fall into this many groups, each of which is one slot of a Cluster. Part of the stored format. */
    public static final int GROUPS = 64;

    public static Client of(String key) {
        ByteBuffer digest = ByteBuffer.wrap(KeyDigest.of(key));
        return new Client(digest.getLong(), digest.getLong());
    }

    static Client firstOf(int group) {
        return new Client((long) group << 58, 0);
    }

    public int group() {
        return (int) (high >>> 58);
    }
}
