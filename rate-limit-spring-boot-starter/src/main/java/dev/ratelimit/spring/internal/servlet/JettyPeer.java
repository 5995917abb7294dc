package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.Method;
import java.util.Optional;
import org.eclipse.jetty.server.ConnectionMetaData;
import org.eclipse.jetty.server.ForwardedRequestCustomizer;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Jetty's handling of forwarded headers believes the leftmost entry, and hides the peer from the servlet API. */
final class JettyPeer {

    /** By reflection, since the class has another package for each Jakarta EE version. */
    private static final ClassValue<Optional<Method>> CORE_REQUEST = new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
            return Optional.ofNullable(ClassUtils.getMethodIfAvailable(type, "getRequest"));
        }
    };

    private JettyPeer() {}

    /** Returns null if Jetty is not set to handle forwarded headers. */
    static @Nullable OriginalPeer of(HttpServletRequest raw) {
        Object core = CORE_REQUEST
                .get(raw.getClass())
                .map(getter -> ReflectionUtils.invokeMethod(getter, raw))
                .orElse(null);
        if (!(core instanceof Request request)) {
            return null;
        }
        ConnectionMetaData connection = request.getConnectionMetaData();
        ForwardedRequestCustomizer forwarding =
                connection.getHttpConfiguration().getCustomizer(ForwardedRequestCustomizer.class);
        if (forwarding == null) {
            return null;
        }
        return new OriginalPeer(
                OriginalPeer.hostOf(connection.getConnection().getEndPoint().getRemoteSocketAddress()),
                OriginalPeer.unlessStandard(forwarding.getForwardedForHeader()),
                true);
    }
}
