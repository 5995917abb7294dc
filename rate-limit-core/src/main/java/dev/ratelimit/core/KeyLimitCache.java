package dev.ratelimit.core;

import org.jspecify.annotations.Nullable;

/**
 * Finding a key's limit costs several times as much as deciding, so the latest results are kept. A key has two
 * neighbouring places, and pushes another out if both are taken. Threads need no lock, since the entries are immutable.
 */
final class KeyLimitCache {

    private static final int BYTES_PER_PLACE = 1024;
    private static final int MAX_PLACES = 1 << 19;
    private static final int MAX_KEY_LENGTH = 64;

    private final int size;

    /** It gets its full size only when the first result is kept. */
    private volatile @Nullable KeyLimit[] places = new KeyLimit[2];

    KeyLimitCache(long maxSize) {
        size = Integer.highestOneBit((int) Math.max(2, Math.min(MAX_PLACES, maxSize / BYTES_PER_PLACE)));
    }

    @Nullable
    KeyLimit get(PolicyLimits planned, String key) {
        @Nullable KeyLimit[] all = places;
        int first = placeOf(planned, key, all.length);
        KeyLimit found = all[first];
        found = isFor(found, planned, key) ? found : all[first ^ 1];
        return isFor(found, planned, key) ? found : null;
    }

    void put(KeyLimit limit) {
        if (limit.key().length() > MAX_KEY_LENGTH) {
            return;
        }
        if (places.length < size) {
            places = new KeyLimit[size];
        }
        @Nullable KeyLimit[] all = places;
        int first = placeOf(limit.planned(), limit.key(), all.length);
        if (all[first] != null && !isFor(all[first], limit.planned(), limit.key())) {
            all[first ^ 1] = all[first];
        }
        all[first] = limit;
    }

    private static boolean isFor(@Nullable KeyLimit limit, PolicyLimits planned, String key) {
        return limit != null && limit.planned() == planned && limit.key().equals(key);
    }

    private static int placeOf(PolicyLimits planned, String key, int places) {
        return (((key.hashCode() + planned.hashCode()) * 0x9E3779B9) >>> 12) & (places - 1);
    }
}
