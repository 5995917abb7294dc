package dev.ratelimit.spring.internal.reactive;

import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import java.net.SocketAddress;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerRequest;

/** Finds the other end of a request's connection, which Netty, Jetty and Undertow replace with what a client has written. */
final class ConnectionPeer {

    private ConnectionPeer() {}

    static @Nullable SocketAddress of(ServerHttpRequest request) {
        if (request instanceof ServerHttpRequestDecorator decorator) {
            return of(decorator.getDelegate());
        }
        String type = request.getClass().getSimpleName();
        return switch (type) {
            case "ReactorServerHttpRequest" -> Netty.peerOf(ServerHttpRequestDecorator.getNativeRequest(request));
            case "JettyCoreServerHttpRequest" -> Jetty.peerOf(ServerHttpRequestDecorator.getNativeRequest(request));
            // By reflection, because only Boot 3 supports Undertow.
            case "UndertowServerHttpRequest" ->
                (SocketAddress) new BeanWrapperImpl((Object) ServerHttpRequestDecorator.getNativeRequest(request))
                        .getPropertyValue("connection.peerAddress");
            default -> request.getRemoteAddress();
        };
    }

    private static final class Netty {

        /** Where Reactor Netty keeps the address that a load balancer has named in the PROXY protocol. */
        private static final AttributeKey<SocketAddress> PROXIED =
                AttributeKey.valueOf("remoteAddressFromProxyProtocol");

        static @Nullable SocketAddress peerOf(Object request) {
            // The parent of an HTTP/2 stream is its connection.
            for (Channel channel = ((Connection) request).channel(); channel != null; channel = channel.parent()) {
                if (channel.hasAttr(PROXIED)) {
                    SocketAddress proxied = channel.attr(PROXIED).get();
                    if (proxied != null) {
                        return proxied;
                    }
                }
            }
            return ((HttpServerRequest) request).connectionRemoteAddress();
        }
    }

    private static final class Jetty {

        static SocketAddress peerOf(Object request) {
            return ((Request) request)
                    .getConnectionMetaData()
                    .getConnection()
                    .getEndPoint()
                    .getRemoteSocketAddress();
        }
    }
}
