package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.Enumeration;
import org.jspecify.annotations.Nullable;

/** The peer and the forwarded header of a request, saved before Tomcat's {@code RemoteIpValve} rewrites both. */
record TomcatSnapshot(String peer, String header, String value) {

    private static final String ATTRIBUTE = TomcatSnapshot.class.getName();

    static void save(HttpServletRequest request, String header) {
        if (find(request) == null) {
            request.setAttribute(
                    ATTRIBUTE, new TomcatSnapshot(request.getRemoteAddr(), header, joined(request, header)));
        }
    }

    static @Nullable TomcatSnapshot find(HttpServletRequest request) {
        return (TomcatSnapshot) request.getAttribute(ATTRIBUTE);
    }

    /** The values of a header as they arrived, joined by commas. This works on any container. */
    static String originalHeader(HttpServletRequest request, String header) {
        TomcatSnapshot saved = find(request);
        return saved != null && saved.header.equalsIgnoreCase(header) ? saved.value : joined(request, header);
    }

    private static String joined(HttpServletRequest request, String header) {
        Enumeration<String> values = request.getHeaders(header);
        String first = values.hasMoreElements() ? values.nextElement() : "";
        return values.hasMoreElements() ? first + "," + String.join(",", Collections.list(values)) : first;
    }
}
