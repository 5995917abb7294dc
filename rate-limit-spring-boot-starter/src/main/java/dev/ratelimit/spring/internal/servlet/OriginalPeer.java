package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;

/**
 * A request as it came off the connection, before the server or a filter believed any header.
 *
 * @param address the other end of the connection
 * @param forwarded the values of the header in which proxies name their clients, joined by commas
 * @param remoteAddressIsForgeable whether the servlet's remote address was taken from the leftmost entry, which the
 *     client can write itself
 */
record OriginalPeer(String address, String forwarded, boolean remoteAddressIsForgeable) {

    static OriginalPeer of(HttpServletRequest request, String header) {
        boolean remoteAddressIsForgeable = false;
        ServletRequest inner = request;
        while (inner instanceof ServletRequestWrapper wrapper) {
            remoteAddressIsForgeable |= isForwardedHeaderFilters(wrapper);
            inner = wrapper.getRequest();
        }
        HttpServletRequest raw = (HttpServletRequest) inner;
        if (raw.getAttribute(OriginalPeer.class.getName()) instanceof OriginalPeer beforeTomcatsValve) {
            return new OriginalPeer(beforeTomcatsValve.address, beforeTomcatsValve.forwarded, remoteAddressIsForgeable);
        }
        String jettyPeer =
                raw.getClass().getName().startsWith("org.eclipse.jetty.") ? JettyPeer.ifRewritten(raw) : null;
        return new OriginalPeer(
                jettyPeer == null ? raw.getRemoteAddr() : jettyPeer,
                joined(raw, header),
                remoteAddressIsForgeable || jettyPeer != null);
    }

    /** The wrapper is private to the filter, and is the only sign that the filter ran. */
    private static boolean isForwardedHeaderFilters(ServletRequestWrapper wrapper) {
        return wrapper.getClass().getName().endsWith("ForwardedHeaderFilter$ForwardedHeaderExtractingRequest");
    }

    static String joined(HttpServletRequest request, String header) {
        return request.getHeader(header) == null ? "" : String.join(",", Collections.list(request.getHeaders(header)));
    }
}
