package dev.ratelimit.spring.internal.config;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Keeps a request to the version of the configuration that it first used, so that it never sees parts of two. */
public final class VersionPin {

    private volatile @Nullable Map<Refreshable<?>, Object> version;

    Map<Refreshable<?>, Object> orPin(Map<Refreshable<?>, Object> current) {
        Map<Refreshable<?>, Object> pinned = version;
        if (pinned == null) {
            pinned = current;
            version = pinned;
        }
        return pinned;
    }
}
