package dev.ratelimit.spring.internal.reactive;

import java.util.concurrent.atomic.AtomicLong;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.util.DisconnectedClientHelper;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Completes a request when the last of its body has been produced, which is before its client can see the end. If the
 * refund came only afterwards, a client that sends its next request at once could be refused.
 */
final class CompletingResponse extends ServerHttpResponseDecorator {

    private final ExchangeView view;
    private final AtomicLong written = new AtomicLong();

    CompletingResponse(ServerHttpResponse response, ExchangeView view) {
        super(response);
        this.view = view;
    }

    /** A {@code Mono} stays one, as the server then sends it with its length. */
    @Override
    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
        Publisher<? extends DataBuffer> observed = body instanceof Mono<? extends DataBuffer> whole
                ? whole.doOnSuccess(buffer -> view.complete())
                : counted(body).doOnComplete(view::complete);
        return super.writeWith(observed).doOnError(this::writeFailed);
    }

    @Override
    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
        // The server reads the parts one by one, so a last, empty part is reached only when all the others are done.
        Mono<Flux<? extends DataBuffer>> end =
                Mono.just(Flux.<DataBuffer>empty().doOnComplete(view::complete));
        return super.writeAndFlushWith(Flux.from(body)
                        .<Flux<? extends DataBuffer>>map(this::counted)
                        .concatWith(end)
                        // Between two parts, Netty reports a disconnect only by cancelling.
                        .doOnCancel(view.state().completion()::disconnected))
                .doOnError(this::writeFailed);
    }

    @Override
    public Mono<Void> setComplete() {
        view.complete();
        return super.setComplete();
    }

    private Flux<? extends DataBuffer> counted(Publisher<? extends DataBuffer> part) {
        return Flux.from(part)
                .doOnNext(buffer -> {
                    long length = getHeaders().getContentLength();
                    if (length >= 0 && written.addAndGet(buffer.readableByteCount()) >= length) {
                        view.complete();
                    }
                })
                .doOnCancel(view.state().completion()::disconnected);
    }

    /** Before the response is committed, the failure is the body's own, even if it is a broken connection to an upstream. */
    private void writeFailed(Throwable thrown) {
        if (isCommitted() && DisconnectedClientHelper.isClientDisconnectedException(thrown)) {
            view.state().completion().disconnected();
        }
    }
}
