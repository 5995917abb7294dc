package dev.ratelimit.spring.internal.reactive;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import reactor.core.publisher.Flux;

/** A request whose body can be read twice. The copy is as bounded as the decoder that has read it first. */
final class ReplayingRequest extends ServerHttpRequestDecorator {

    private final ByteArrayOutputStream copy = new ByteArrayOutputStream();
    private volatile boolean recording = true;
    private volatile boolean recorded;

    ReplayingRequest(ServerHttpRequest request) {
        super(request);
    }

    /** A body that is first read after this, as a stream, is not copied. */
    void stopRecording() {
        recording = false;
    }

    @Override
    public Flux<DataBuffer> getBody() {
        return Flux.defer(() -> {
            if (recorded) {
                return copy.size() == 0
                        ? Flux.empty()
                        : Flux.just(DefaultDataBufferFactory.sharedInstance.wrap(copy.toByteArray()));
            }
            return recording
                    ? super.getBody().doOnNext(this::record).doOnComplete(() -> recorded = true)
                    : super.getBody();
        });
    }

    private void record(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        buffer.toByteBuffer(ByteBuffer.wrap(bytes));
        copy.writeBytes(bytes);
    }
}
