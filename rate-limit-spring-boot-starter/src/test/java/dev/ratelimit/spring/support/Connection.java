package dev.ratelimit.spring.support;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;

/** One request on a connection of its own, for tests that hang up in the middle of a response. */
public final class Connection implements AutoCloseable {

    public final int status;

    private final Socket socket;
    private final BufferedReader in;

    /** Returns when the status line has arrived. Each header is a whole line. */
    public Connection(App app, String path, String... headers) {
        try {
            socket = new Socket(InetAddress.getLoopbackAddress(), app.port());
            socket.setSoTimeout(30_000);
            socket.setSoLinger(true, 0);
            String request = "GET " + path + " HTTP/1.1\r\nHost: test\r\n" + String.join("\r\n", headers)
                    + (headers.length == 0 ? "" : "\r\n") + "Connection: close\r\n\r\n";
            socket.getOutputStream().write(request.getBytes(StandardCharsets.US_ASCII));
            in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.US_ASCII));
            status = Integer.parseInt(in.readLine().substring(9, 12));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Reads until the server ends the response, properly or not. */
    public void drain() {
        try {
            in.skip(Long.MAX_VALUE);
        } catch (IOException brokenOff) {
            // That is how a server ends a stream that has failed.
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
