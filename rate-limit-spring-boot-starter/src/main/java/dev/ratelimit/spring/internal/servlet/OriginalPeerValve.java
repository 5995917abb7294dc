package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.support.PrivateFields;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.util.stream.Stream;
import org.apache.catalina.Pipeline;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.RemoteIpValve;
import org.apache.catalina.valves.ValveBase;
import org.springframework.util.ReflectionUtils;

/** Takes a {@link TomcatSnapshot} of each request. */
final class OriginalPeerValve extends ValveBase {

    private final RemoteIpValve remoteIp;

    private OriginalPeerValve(RemoteIpValve remoteIp) {
        super(true);
        this.remoteIp = remoteIp;
    }

    /** Installs it in front of the engine's RemoteIpValve, if there is one. */
    static void install(Pipeline engine) {
        Stream.of(engine.getValves())
                .filter(RemoteIpValve.class::isInstance)
                .findFirst()
                .ifPresent(remoteIp -> new OriginalPeerValve((RemoteIpValve) remoteIp).prependTo(engine));
    }

    /** Tomcat's API can only append a valve. */
    private void prependTo(Pipeline pipeline) {
        setContainer(pipeline.getContainer());
        setNext(pipeline.getFirst());
        ReflectionUtils.setField(PrivateFields.require(pipeline.getClass().getName(), "first"), pipeline, this);
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        TomcatSnapshot.save(request, remoteIp.getRemoteIpHeader());
        getNext().invoke(request, response);
    }
}
