package dev.ratelimit.spring.internal.reactive;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads and removes headers. Spring 7 has changed the signatures of the obvious methods, so these are used instead. */
final class Headers {

    private Headers() {}

    static List<String> values(HttpHeaders headers, String name) {
        return headers.getFirst(name) == null
                ? List.of()
                : headers.headerSet().stream()
                        .filter(header -> header.getKey().equalsIgnoreCase(name))
                        .flatMap(header -> header.getValue().stream())
                        .toList();
    }

    /** All values, joined by commas, or null if there is none. */
    static @Nullable String joined(HttpHeaders headers, String name) {
        List<String> values = values(headers, name);
        return values.isEmpty() ? null : String.join(", ", values);
    }

    /** Null removes the header. */
    static void set(HttpHeaders headers, String name, @Nullable String value) {
        if (value != null) {
            headers.set(name, value);
        } else if (headers.getFirst(name) != null) {
            headers.headerSet().removeIf(header -> header.getKey().equalsIgnoreCase(name));
        }
    }
}
