package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.ServletContext;
import org.apache.catalina.Globals;
import org.apache.catalina.Pipeline;
import org.apache.catalina.WebResourceRoot;

/** Installs the limiter's valves in an embedded Tomcat. A standalone Tomcat is shared, and is left alone. */
public final class TomcatValves {

    private TomcatValves() {}

    public static void install(ServletContext servletContext) {
        if (servletContext.getAttribute(Globals.RESOURCES_ATTR) instanceof WebResourceRoot resources
                && resources.getContext().getClass().getName().startsWith("org.springframework.boot.")) {
            Pipeline engine = resources.getContext().getParent().getParent().getPipeline();
            OriginalPeerValve.install(engine);
            engine.addValve(new RefusedUploadValve());
        }
    }
}
