package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.Places;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;
import org.springframework.web.filter.ShallowEtagHeaderFilter;

/**
 * Frees a request's places in load shedders when its response is first flushed. A stream has started by then, and any other
 * response is about to end.
 */
final class StreamWatcher extends HttpServletResponseWrapper {

    /** Spring MVC sets this attribute for an emitter or a {@code StreamingResponseBody}, which may send nothing for a long time. */
    private static final String STREAMING = ShallowEtagHeaderFilter.class.getName() + ".STREAMING";

    private final Places places;
    private @Nullable ServletOutputStream stream;
    private @Nullable PrintWriter writer;

    private StreamWatcher(HttpServletResponse response, Places places) {
        super(response);
        this.places = places;
    }

    static HttpServletResponse wrap(HttpServletResponse response, Places places) {
        return places.isEmpty() ? response : new StreamWatcher(response, places);
    }

    /** An asynchronous request keeps its places but not its thread, unless it has become a stream. */
    static void afterDispatch(HttpServletRequest request, HttpServletResponse response, Places places) {
        if (places.isEmpty() || !request.isAsyncStarted()) {
            return;
        }
        if (request.getAttribute(STREAMING) != null
                || response.isCommitted()
                || StringUtils.startsWithIgnoreCase(response.getContentType(), MediaType.TEXT_EVENT_STREAM_VALUE)) {
            places.finish();
        } else {
            places.detach();
        }
    }

    @Override
    public void flushBuffer() throws IOException {
        places.finish(getStatus());
        super.flushBuffer();
    }

    @Override
    public void reset() {
        super.reset();
        stream = null;
        writer = null;
    }

    @Override
    public ServletOutputStream getOutputStream() throws IOException {
        if (stream == null) {
            stream = new Bytes(super.getOutputStream());
        }
        return stream;
    }

    @Override
    public PrintWriter getWriter() throws IOException {
        if (writer == null) {
            // Its checkError asks the container's writer, since that is a PrintWriter too.
            writer = new PrintWriter(super.getWriter()) {
                @Override
                public void flush() {
                    places.finish(getStatus());
                    super.flush();
                }
            };
        }
        return writer;
    }

    private final class Bytes extends ServletOutputStream {
        private final ServletOutputStream target;

        Bytes(ServletOutputStream target) {
            this.target = target;
        }

        @Override
        public void write(int b) throws IOException {
            target.write(b);
        }

        @Override
        public void write(byte[] bytes, int offset, int count) throws IOException {
            target.write(bytes, offset, count);
        }

        /** The default would refuse all characters outside ISO 8859-1. */
        @Override
        public void print(String text) throws IOException {
            target.print(text);
        }

        @Override
        public void flush() throws IOException {
            places.finish(getStatus());
            target.flush();
        }

        @Override
        public void close() throws IOException {
            target.close();
        }

        @Override
        public boolean isReady() {
            return target.isReady();
        }

        @Override
        public void setWriteListener(WriteListener listener) {
            target.setWriteListener(listener);
        }
    }
}
