package dev.ratelimit.spring.web;

import jakarta.servlet.http.HttpServletRequest;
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
record RequestPaths(List<PathContainer> readings) {

    static RequestPaths of(HttpServletRequest request) {
        // Leaves the attribute as it was, since the next to parse may see another wrapper of this request.
        RequestPath cached = (RequestPath) request.getAttribute(ServletRequestPathUtils.PATH_ATTRIBUTE);
        PathContainer routed = ServletRequestPathUtils.parseAndCache(request).pathWithinApplication();
        ServletRequestPathUtils.setParsedRequestPath(cached, request);

        String pathInfo = request.getPathInfo();
        String mapped = pathInfo == null ? request.getServletPath() : request.getServletPath() + pathInfo;
        List<PathContainer> readings = new ArrayList<>(1);
        readings.add(routed);
        if (!mapped.isEmpty() && !mapped.equals(routed.value())) {
            readings.add(PathContainer.parsePath(UriUtils.encodePath(mapped, StandardCharsets.UTF_8)));
        }
        int elements = routed.elements().size();
        if (elements > 1 && routed.value().endsWith("/")) {
            readings.add(routed.subPath(0, elements - 1)); // a later filter may trim the slash
        }
        return new RequestPaths(readings);
    }

    boolean matchesAny(List<PathPattern> patterns) {
        for (PathPattern pattern : patterns) {
            for (PathContainer path : readings) {
                if (pattern.matches(path)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** A path that climbs, such as /public/../api, is in one place for Spring and in another for the container. */
    boolean isExcludedBy(List<PathPattern> patterns) {
        return matchesAny(patterns)
                && readings.get(0).elements().stream()
                        .noneMatch(element -> element instanceof PathContainer.PathSegment segment
                                && segment.valueToMatch().equals(".."));
    }

    @Nullable
    String variable(List<PathPattern> patterns, String name) {
        for (PathContainer path : readings) {
            for (PathPattern pattern : patterns) {
                PathPattern.PathMatchInfo match = pattern.matchAndExtract(path);
                if (match != null) {
                    return match.getUriVariables().get(name);
                }
            }
        }
        return null;
    }
}
