package dev.ratelimit.spring.internal.reactive;

import io.netty.channel.EventLoop;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.netty.Connection;

/** Finds the thread on which Netty serves a request. The other servers have no such thread. */
final class EventLoops {

    private EventLoops() {}

    /** Null unless the current thread is the request's event loop. */
    static @Nullable Executor current(ServerHttpRequest request) {
        if (request instanceof ServerHttpRequestDecorator decorator) {
            return current(decorator.getDelegate());
        }
        return request.getClass().getSimpleName().equals("ReactorServerHttpRequest")
                ? Netty.current(ServerHttpRequestDecorator.getNativeRequest(request))
                : null;
    }

    private static final class Netty {
        static @Nullable Executor current(Object request) {
            EventLoop loop = ((Connection) request).channel().eventLoop();
            return loop.inEventLoop() ? loop : null;
        }
    }
}
