package dev.ratelimit.spring.internal.client;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import java.net.URI;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A host name with a port. In a pattern, the name may start with {@code *.} and the port may be left out. */
public record Host(String name, int port) {

    private static final int ANY_PORT = -1;

    /** {@link URI} will not do, because it knows neither a wildcard nor the underscore that container names have. */
    private static final Pattern AUTHORITY =
            Pattern.compile("((?:\\*\\.)?[\\w-]+(?:\\.[\\w-]+)*|\\[[0-9a-f:.]+])\\.?(?::(\\d{0,5}))?");

    public static Host pattern(String location, String text) {
        Host host = parse(text.strip(), ANY_PORT);
        if (host == null || host.port() > 65_535) {
            throw new InvalidRateLimitConfigurationException(
                    location,
                    "'" + text + "' is not a host name",
                    "Write it like api.example.com, api.example.com:8443 or *.example.com, without a scheme or a path");
        }
        return host;
    }

    /** Returns null if the address names no host. */
    static @Nullable Host of(URI uri) {
        String authority = requireNonNullElse(uri.getRawAuthority(), "");
        return parse(
                authority.substring(authority.lastIndexOf('@') + 1),
                "https".equalsIgnoreCase(uri.getScheme()) ? 443 : 80);
    }

    private static @Nullable Host parse(String text, int defaultPort) {
        Matcher parts = AUTHORITY.matcher(text.toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            return null;
        }
        String port = requireNonNullElse(parts.group(2), "");
        return new Host(parts.group(1), port.isEmpty() ? defaultPort : Integer.parseInt(port));
    }

    boolean matches(Host called) {
        return (port == ANY_PORT || port == called.port)
                && (name.startsWith("*.") ? called.name.endsWith(name.substring(1)) : name.equals(called.name));
    }

    @Override
    public String toString() {
        return name + ":" + port;
    }
}
