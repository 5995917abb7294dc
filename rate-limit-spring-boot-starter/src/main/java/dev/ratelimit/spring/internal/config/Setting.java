package dev.ratelimit.spring.internal.config;

import org.jspecify.annotations.Nullable;

/**
 * The text of a property or an annotation's attribute.
 *
 * @param location where it was written, for error messages
 */
public record Setting(String location, String value) {

    public static @Nullable Setting of(String location, @Nullable String value) {
        return value == null ? null : new Setting(location, value);
    }

    public boolean is(String keyword) {
        return value.strip().equalsIgnoreCase(keyword);
    }
}
