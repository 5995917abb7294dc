package dev.ratelimit.spring.internal.reactive;

import io.netty.channel.Channel;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.netty.Connection;

/**
 * Has Netty read a small body before the handler asks for it. Netty stops reading at a body that nobody wants yet, and so
 * would not see that the client has closed the connection behind it.
 */
final class ReadAhead {

    /** Each held request may keep this many bytes in memory. */
    private static final long MAX_BODY = 16 * 1024;

    private ReadAhead() {}

    static void start(ServerHttpRequest request, ServerHttpResponse response) {
        if (request instanceof ServerHttpRequestDecorator decorator) {
            start(decorator.getDelegate(), response);
        } else if (request.getClass().getSimpleName().equals("ReactorServerHttpRequest")) {
            long length = request.getHeaders().getContentLength();
            if (length > 0 && length <= MAX_BODY) {
                Netty.start(ServerHttpRequestDecorator.getNativeRequest(request), response);
            }
        }
    }

    private static final class Netty {

        static void start(Object request, ServerHttpResponse response) {
            Channel channel = ((Connection) request).channel();
            channel.eventLoop().execute(() -> {
                // After the response, the connection may be carrying another request.
                if (!response.isCommitted()) {
                    channel.config().setAutoRead(true);
                }
            });
        }
    }
}
