package dev.ratelimit.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.ratelimit.benchmarks.OverloadTraffic.Request;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Sends each request when it is due, on a new connection if none is idle, so that a slow server does not slow its clients.
 * Latency counts from the due time. A client hangs up after two seconds.
 */
final class FixedRateLoad {
    private static final double PATIENCE_SECONDS = 2;

    /** Tomcat accepts 8,192, and beyond that no shedder even sees a request. */
    private static final int MAX_FLOOD_CONNECTIONS = 6000;

    private static final Pattern LENGTH = Pattern.compile("(?i)content-length: (\\d+)");

    private final Selector selector;
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(8192);
    private final Map<Integer, Deque<SelectionKey>> idle = new HashMap<>();
    private final Set<Call> calls = new LinkedHashSet<>();
    private final long start = System.nanoTime();

    private FixedRateLoad(Selector selector) {
        this.selector = selector;
    }

    static void run(List<OverloadTraffic> traffic, int seconds) throws IOException {
        try (Selector selector = Selector.open()) {
            new FixedRateLoad(selector).send(traffic, seconds);
            for (SelectionKey key : List.copyOf(selector.keys())) {
                key.channel().close();
            }
        }
        for (OverloadTraffic each : traffic) {
            each.polite.close();
            each.all.close();
        }
    }

    private void send(List<OverloadTraffic> traffic, int seconds) throws IOException {
        while (now() < seconds || !calls.isEmpty()) {
            double now = now();
            for (OverloadTraffic each : traffic) {
                while (each.isDue(now)) {
                    Call call = new Call(each.take(), each.port);
                    call.request.tallies().forEach(tally -> tally.sent(call.request.due()));
                    if (call.request.isPolite() || calls.size() < MAX_FLOOD_CONNECTIONS) {
                        calls.add(call);
                        call.start();
                    }
                }
            }
            selector.select(1);
            for (SelectionKey key : selector.selectedKeys()) {
                if (key.attachment() instanceof Call call) {
                    call.proceed(key);
                } else {
                    key.channel().close(); // the server has closed an idle connection
                }
            }
            selector.selectedKeys().clear();
            while (!calls.isEmpty() && calls.iterator().next().request.due() < now - PATIENCE_SECONDS) {
                calls.iterator().next().end(false);
            }
        }
    }

    private double now() {
        return (System.nanoTime() - start) / 1e9;
    }

    private final class Call {
        final Request request;
        private final int port;
        private final Deque<SelectionKey> pool;
        private @Nullable SelectionKey connection;
        private String response = "";

        Call(Request request, int port) {
            this.request = request;
            this.port = port;
            this.pool = idle.computeIfAbsent(port, any -> new ArrayDeque<>());
        }

        void start() throws IOException {
            SelectionKey key = pool.pollLast();
            while (key != null && !key.isValid()) {
                key = pool.pollLast();
            }
            if (key == null) {
                SocketChannel channel = SocketChannel.open();
                // Without a reset on closing, the ports would run out.
                channel.setOption(StandardSocketOptions.SO_LINGER, 0).configureBlocking(false);
                channel.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
                key = channel.register(selector, SelectionKey.OP_CONNECT);
            }
            connection = key;
            key.attach(this);
            write(key);
        }

        void proceed(SelectionKey key) throws IOException {
            if (key.interestOps() == SelectionKey.OP_CONNECT) {
                write(key);
            } else {
                read((SocketChannel) key.channel());
            }
        }

        private void write(SelectionKey key) throws IOException {
            SocketChannel channel = (SocketChannel) key.channel();
            try {
                if (channel.finishConnect()) {
                    channel.write(ByteBuffer.wrap(request.text().getBytes(ISO_8859_1)));
                    key.interestOps(SelectionKey.OP_READ);
                }
            } catch (IOException lost) {
                end(false);
            }
        }

        private void read(SocketChannel channel) throws IOException {
            try {
                if (channel.read(buffer.clear()) < 0) {
                    end(false);
                    return;
                }
            } catch (IOException lost) {
                end(false);
                return;
            }
            response += ISO_8859_1.decode(buffer.flip());
            if (isComplete()) {
                if (response.startsWith("HTTP/1.1 200")) {
                    request.tallies().forEach(tally -> tally.answered(request.due(), now()));
                } else if (response.startsWith("HTTP/1.1 503")) {
                    request.tallies().forEach(tally -> tally.shed(request.due()));
                }
                end(!response.contains("Connection: close"));
            }
        }

        private boolean isComplete() {
            int body = response.indexOf("\r\n\r\n") + 4;
            Matcher length = LENGTH.matcher(response);
            return length.find()
                    ? body > 3 && response.length() >= body + Integer.parseInt(length.group(1))
                    : response.endsWith("\r\n0\r\n\r\n");
        }

        void end(boolean keepConnection) throws IOException {
            calls.remove(this);
            SelectionKey key = requireNonNull(connection);
            key.attach(null);
            if (keepConnection) {
                pool.add(key);
            } else {
                key.channel().close();
            }
        }
    }
}
