package dev.ratelimit.core.internal.redis;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.distributed.HashedKey;
import java.nio.charset.StandardCharsets;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.Map;

/** The names of the keys, in format version 1. The part in braces chooses the Cluster slot. */
record KeyFormat(String prefix) {

    private static final HexFormat HEX = HexFormat.of();
    private static final Map<Algorithm, String> ALGORITHMS = new EnumMap<>(Map.of(
            Algorithm.FIXED_WINDOW, "fw",
            Algorithm.SLIDING_WINDOW_LOG, "sl",
            Algorithm.SLIDING_WINDOW_COUNTER, "sc",
            Algorithm.TOKEN_BUCKET, "tb",
            Algorithm.LEAKY_BUCKET, "lb"));

    byte[] counter(Limit limit, HashedKey client) {
        return bytes(prefix + ":v1:{" + client.group() + "}:" + limit.policy() + ":" + ALGORITHMS.get(limit.algorithm())
                + ":" + limit.period() + ":" + HEX.toHexDigits(client.high()) + HEX.toHexDigits(client.low()));
    }

    byte[] instances() {
        return named(0, "_instances");
    }

    /** A key in the slot of a group. Its name starts as no policy's can. */
    byte[] named(int group, String name) {
        return bytes(prefix + ":v1:{" + group + "}:" + name);
    }

    /** A pattern for the counters of the groups that a pattern names. */
    byte[] counters(String groups) {
        return bytes(prefix.replaceAll("[\\\\*?\\[\\]]", "\\\\$0") + ":v1:{" + groups + "}:[a-z]*");
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }
}
