package dev.ratelimit.spring.web.address;

import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;

/**
 * A request as it came off the connection, before the server or a filter believed any header.
 *
 * @param peer the other end of the connection
 * @param forwarded the values of the header in which proxies name their clients, joined by commas
 * @param believedLeftmost whether the servlet's remote address is now the entry that the client wrote itself
 */
record Arrival(String peer, String forwarded, boolean believedLeftmost) {

    static Arrival of(HttpServletRequest request, String header) {
        boolean believedLeftmost = false;
        ServletRequest inner = request;
        while (inner instanceof ServletRequestWrapper wrapper) {
            believedLeftmost |= isForwardedHeaderFilters(wrapper);
            inner = wrapper.getRequest();
        }
        HttpServletRequest raw = (HttpServletRequest) inner;
        if (raw.getAttribute(Arrival.class.getName()) instanceof Arrival beforeTomcatsValve) {
            return new Arrival(beforeTomcatsValve.peer, beforeTomcatsValve.forwarded, believedLeftmost);
        }
        String jettyPeer =
                raw.getClass().getName().startsWith("org.eclipse.jetty.") ? JettyPeer.ifRewritten(raw) : null;
        return new Arrival(
                jettyPeer == null ? raw.getRemoteAddr() : jettyPeer,
                joined(raw, header),
                believedLeftmost || jettyPeer != null);
    }

    /** The wrapper is private to the filter, and is the only sign that the filter ran. */
    private static boolean isForwardedHeaderFilters(ServletRequestWrapper wrapper) {
        return wrapper.getClass().getName().endsWith("ForwardedHeaderFilter$ForwardedHeaderExtractingRequest");
    }

    static String joined(HttpServletRequest request, String header) {
        return request.getHeader(header) == null ? "" : String.join(",", Collections.list(request.getHeaders(header)));
    }
}
