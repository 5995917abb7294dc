package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.http.Places;
import java.nio.file.Path;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.ZeroCopyHttpOutputMessage;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Frees a request's places in load shedders when its response starts, so that no stream, WebSocket or slow reader keeps them. */
sealed class StreamWatcher extends ServerHttpResponseDecorator {

    private final Places places;

    private StreamWatcher(ServerHttpResponse response, Places places) {
        super(response);
        this.places = places;
    }

    static ServerWebExchange wrap(ServerWebExchange exchange, Places places) {
        ServerHttpResponse response = exchange.getResponse() instanceof ZeroCopyHttpOutputMessage
                ? new ZeroCopy(exchange.getResponse(), places)
                : new StreamWatcher(exchange.getResponse(), places);
        return new ServerWebExchangeDecorator(exchange) {
            @Override
            public ServerHttpResponse getResponse() {
                return response;
            }
        };
    }

    /** A {@code Mono} stays one, as the server then sends it with its length. */
    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        return super.writeWith(
                body instanceof Mono<? extends DataBuffer> whole
                        ? whole.doOnNext(buffer -> finish())
                        : Flux.from(body).doOnNext(buffer -> finish()));
    }

    /** Only streams are written like this, and their first part may take a long time to come. */
    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        finish();
        return super.writeAndFlushWith(body);
    }

    @Override
    public Mono<Void> setComplete() {
        finish();
        return super.setComplete();
    }

    final void finish() {
        places.finish(ExchangeView.statusOf(this));
    }

    /** Spring sends a file without copying it only if the response has this interface. */
    private static final class ZeroCopy extends StreamWatcher implements ZeroCopyHttpOutputMessage {

        ZeroCopy(ServerHttpResponse response, Places places) {
            super(response, places);
        }

        @Override
        public Mono<Void> writeWith(Path file, long position, long count) {
            finish();
            return ((ZeroCopyHttpOutputMessage) getDelegate()).writeWith(file, position, count);
        }
    }
}
