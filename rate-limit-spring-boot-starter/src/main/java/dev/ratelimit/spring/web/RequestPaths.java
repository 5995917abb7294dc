package dev.ratelimit.spring.web;

import static java.util.Objects.requireNonNullElse;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.MappingMatch;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.RequestPath;
import org.springframework.web.util.ServletRequestPathUtils;
import org.springframework.web.util.UriUtils;
import org.springframework.web.util.pattern.PathPattern;

/**
 * A request's path as Spring MVC routes it, and as the servlet container does. They differ where a servlet has a path of
 * its own or the URI has dots or doubled slashes, and a limit must hold whichever of the two picks the handler.
 */
final class RequestPaths {

    private final HttpServletRequest request;
    private final @Nullable String plain;
    private @Nullable List<PathContainer> readings;

    RequestPaths(HttpServletRequest request) {
        this.request = request;
        String uri = request.getRequestURI();
        String mapped = request.getServletPath();
        // The container decodes and normalises, so a path that it has left alone has nothing to decode.
        boolean isPlain = uri.length() == request.getContextPath().length() + mapped.length()
                && uri.endsWith(mapped)
                && !mapped.endsWith("/")
                && request.getHttpServletMapping().getMappingMatch() != MappingMatch.PATH;
        plain = isPlain ? mapped : null;
    }

    /** The path, if it has only one reading. Most do, and those mostly need no parsing. */
    @Nullable
    String plain() {
        return plain;
    }

    boolean matchesAny(List<Glob> globs) {
        for (Glob glob : globs) {
            if ((plain != null && glob.isLiteral())
                    ? glob.matches(plain)
                    : readings().stream().anyMatch(glob.pattern()::matches)) {
                return true;
            }
        }
        return false;
    }

    /** A path that climbs, such as /public/../api, is in one place for Spring and in another for the container. */
    boolean isExcludedBy(List<Glob> globs) {
        return matchesAny(globs)
                && (plain != null
                        || readings().get(0).elements().stream()
                                .noneMatch(element -> element instanceof PathContainer.PathSegment segment
                                        && segment.valueToMatch().equals("..")));
    }

    @Nullable
    String variable(List<Glob> globs, String name) {
        for (PathContainer path : readings()) {
            for (Glob glob : globs) {
                PathPattern.PathMatchInfo match = glob.pattern().matchAndExtract(path);
                if (match != null) {
                    return match.getUriVariables().get(name);
                }
            }
        }
        return null;
    }

    private List<PathContainer> readings() {
        if (readings == null) {
            readings = plain == null ? readEachWay() : List.of(PathContainer.parsePath(plain));
        }
        return readings;
    }

    private List<PathContainer> readEachWay() {
        // Leaves the attribute as it was, since the next to parse may see another wrapper of this request.
        RequestPath cached = (RequestPath) request.getAttribute(ServletRequestPathUtils.PATH_ATTRIBUTE);
        PathContainer routed = ServletRequestPathUtils.parseAndCache(request).pathWithinApplication();
        ServletRequestPathUtils.setParsedRequestPath(cached, request);

        List<PathContainer> all = new ArrayList<>(List.of(routed));
        String mapped = request.getServletPath() + requireNonNullElse(request.getPathInfo(), "");
        if (!mapped.isEmpty() && !mapped.equals(routed.value())) {
            all.add(PathContainer.parsePath(UriUtils.encodePath(mapped, StandardCharsets.UTF_8)));
        }
        int elements = routed.elements().size();
        if (elements > 1 && routed.value().endsWith("/")) {
            all.add(routed.subPath(0, elements - 1)); // a later filter may trim the slash
        }
        return all;
    }
}
