package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestCompletion;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpServletResponseWrapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/**
 * Completes a request just before its client can see the end of the response.
 *
 * <p>A response often ends before the handler returns, for example with the last byte of its {@code Content-Length}. If
 * the refund came only afterwards, a client that sends its next request at once could be refused.
 */
final class CompletingResponse extends HttpServletResponseWrapper {

    private static final long UNKNOWN = Long.MAX_VALUE;

    private final RequestCompletion completion;
    private final boolean head;
    private long length = UNKNOWN;
    private long written;
    private @Nullable ServletOutputStream stream;
    private @Nullable PrintWriter writer;

    CompletingResponse(HttpServletRequest request, HttpServletResponse response, RequestCompletion completion) {
        super(response);
        this.completion = completion;
        head = request.getMethod().equals("HEAD");
    }

    @Override
    public void setContentLength(int bytes) {
        setContentLengthLong(bytes);
    }

    @Override
    public void setContentLengthLong(long bytes) {
        length = bytes < 0 ? UNKNOWN : bytes;
        if (written > 0 && written >= length) {
            complete();
        }
        super.setContentLengthLong(bytes);
    }

    @Override
    public void setHeader(String name, @Nullable String value) {
        noteHeader(name, value);
        super.setHeader(name, value);
    }

    @Override
    public void addHeader(String name, @Nullable String value) {
        noteHeader(name, value);
        super.addHeader(name, value);
    }

    private void noteHeader(String name, @Nullable String value) {
        if ("Content-Length".equalsIgnoreCase(name)) {
            length = value != null && value.matches("\\d{1,18}") ? Long.parseLong(value) : UNKNOWN;
        }
    }

    @Override
    public void sendRedirect(String location) throws IOException {
        if (!isCommitted()) {
            setStatus(SC_FOUND);
            setHeader("Location", location);
            complete();
        }
        super.sendRedirect(location);
    }

    @Override
    public void flushBuffer() throws IOException {
        beforeFlush();
        super.flushBuffer();
    }

    @Override
    public void resetBuffer() {
        super.resetBuffer();
        written = 0;
    }

    @Override
    public void reset() {
        super.reset();
        written = 0;
        length = UNKNOWN;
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
            PrintWriter target = super.getWriter();
            writer = new PrintWriter(new Text(target)) {
                @Override
                public boolean checkError() {
                    return target.checkError();
                }
            };
        }
        return writer;
    }

    private void beforeWrite(int bytes) {
        written += bytes;
        if (written >= length) {
            complete();
        }
    }

    /** A response without a body ends with its headers. */
    private void beforeFlush() {
        if (head || written >= length || getStatus() == SC_NO_CONTENT || getStatus() == SC_NOT_MODIFIED) {
            complete();
        }
    }

    private void complete() {
        completion.complete(getStatus());
    }

    private final class Bytes extends ServletOutputStream {

        private final ServletOutputStream target;
        private boolean blocking = true;

        Bytes(ServletOutputStream target) {
            this.target = target;
        }

        @Override
        public void write(int b) throws IOException {
            beforeWrite(1);
            target.write(b);
        }

        @Override
        public void write(byte[] bytes, int offset, int count) throws IOException {
            if (blocking && count > 1 && written + count == length) {
                // Hold back only the last byte, so that a disconnect during a large write still prevents the refund.
                write(bytes, offset, count - 1);
                write(bytes[offset + count - 1]);
            } else {
                beforeWrite(count);
                target.write(bytes, offset, count);
            }
        }

        @Override
        public void flush() throws IOException {
            beforeFlush();
            target.flush();
        }

        @Override
        public void close() throws IOException {
            complete();
            target.close();
        }

        @Override
        public boolean isReady() {
            return target.isReady();
        }

        @Override
        public void setWriteListener(WriteListener listener) {
            blocking = false;
            target.setWriteListener(listener);
        }
    }

    private final class Text extends Writer {

        private final PrintWriter target;

        Text(PrintWriter target) {
            this.target = target;
        }

        @Override
        public void write(char[] chars, int offset, int count) {
            // Encoding the text a second time is only worth it if there is a length to reach.
            beforeWrite(
                    length == UNKNOWN
                            ? count
                            : Charset.forName(getCharacterEncoding())
                                    .encode(CharBuffer.wrap(chars, offset, count))
                                    .remaining());
            target.write(chars, offset, count);
        }

        @Override
        public void flush() {
            beforeFlush();
            target.flush();
        }

        @Override
        public void close() {
            complete();
            target.close();
        }
    }
}
