package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.http.RequestPaths;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;
import org.springframework.web.util.UriUtils;

/** Reads the path of a reactive request. */
final class ReactivePaths {

    private static final Pattern NOT_PLAIN = Pattern.compile("[%;]|/[/.]|/$|^$");

    private ReactivePaths() {}

    /** WebFlux does not normalise a path, but the upstream of a gateway will. */
    static RequestPaths of(PathContainer routed) {
        if (!NOT_PLAIN.matcher(routed.value()).find()) {
            return RequestPaths.plain(routed.value());
        }
        String decoded = UriUtils.decode(routed.value().replaceAll(";[^/]*", ""), StandardCharsets.UTF_8);
        return RequestPaths.of(
                routed, StringUtils.cleanPath(decoded.replaceAll("/+", "/")).replaceFirst("^(/\\.\\.)+(?=/)", ""));
    }
}
