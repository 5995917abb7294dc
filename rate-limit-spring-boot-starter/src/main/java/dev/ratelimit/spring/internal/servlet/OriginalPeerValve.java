package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.ProxyChain;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.util.stream.Stream;
import org.apache.catalina.Context;
import org.apache.catalina.Globals;
import org.apache.catalina.Pipeline;
import org.apache.catalina.WebResourceRoot;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.RemoteIpValve;
import org.apache.catalina.valves.ValveBase;
import org.springframework.beans.DirectFieldAccessor;

/** Keeps the peer and {@code X-Forwarded-For} as they were, before Tomcat's own valve rewrites both. */
public final class OriginalPeerValve extends ValveBase {

    private OriginalPeerValve() {
        super(true);
    }

    /** Installs it in front of an embedded Tomcat's RemoteIpValve. A standalone Tomcat is shared, and is left alone. */
    public static void install(ServletContext servletContext) {
        if (!(servletContext.getAttribute(Globals.RESOURCES_ATTR) instanceof WebResourceRoot resources)) {
            return;
        }
        Context context = resources.getContext();
        Pipeline engine = context.getParent().getParent().getPipeline();
        if (context.getClass().getName().startsWith("org.springframework.boot.")
                && Stream.of(engine.getValves()).anyMatch(RemoteIpValve.class::isInstance)) {
            OriginalPeerValve valve = new OriginalPeerValve();
            valve.setContainer(engine.getContainer());
            valve.setNext(engine.getFirst());
            // A pipeline can only be added to at its end, and Boot adds Tomcat's valve before any other.
            new DirectFieldAccessor(engine).setPropertyValue("first", valve);
        }
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        String forwarded = OriginalPeer.joined(request, ProxyChain.X_FORWARDED_FOR);
        if (!forwarded.isEmpty() && request.getAttribute(OriginalPeer.class.getName()) == null) {
            request.setAttribute(
                    OriginalPeer.class.getName(), new OriginalPeer(request.getRemoteAddr(), forwarded, false));
        }
        getNext().invoke(request, response);
    }
}
