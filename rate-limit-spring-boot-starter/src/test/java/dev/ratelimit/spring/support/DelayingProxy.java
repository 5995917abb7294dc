package dev.ratelimit.spring.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Stands between a client and a Redis on loopback, and holds each reply back for a while. Commands go through at once. */
public final class DelayingProxy implements AutoCloseable {

    private final ServerSocket listener;
    private final int redisPort;
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private volatile LongSupplier delayMillis = () -> 0;

    public DelayingProxy(RedisServer redis) throws IOException {
        redisPort = redis.port;
        listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        threads.execute(this::accept);
    }

    public String[] properties() {
        return new String[] {"spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + listener.getLocalPort()};
    }

    public void delayReplies(LongSupplier millis) {
        delayMillis = millis;
    }

    private void accept() {
        try {
            while (true) {
                Socket client = listener.accept();
                Socket redis = new Socket(InetAddress.getLoopbackAddress(), redisPort);
                Collections.addAll(sockets, client, redis);
                threads.execute(() -> copy(client, redis, () -> 0));
                threads.execute(() -> copy(redis, client, () -> delayMillis.getAsLong()));
            }
        } catch (IOException | RejectedExecutionException closed) {
            // The test is over.
        }
    }

    /** The delays overlap, as on a long wire, and the bytes stay in order. */
    private static void copy(Socket from, Socket to, LongSupplier delay) {
        CompletableFuture<?> previous = CompletableFuture.completedFuture(null);
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[65_536];
            for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
                byte[] chunk = Arrays.copyOf(buffer, length);
                CompletableFuture<?> due =
                        new CompletableFuture<>().completeOnTimeout(null, delay.getAsLong(), TimeUnit.MILLISECONDS);
                previous = previous.runAfterBoth(due, () -> write(to, chunk));
            }
            previous.join();
        } catch (IOException | CompletionException closed) {
            // One side has gone, and the other is closed with it.
        }
    }

    private static void write(Socket to, byte[] chunk) {
        try {
            to.getOutputStream().write(chunk);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket socket : sockets) {
            socket.close();
        }
        threads.shutdownNow();
    }
}
