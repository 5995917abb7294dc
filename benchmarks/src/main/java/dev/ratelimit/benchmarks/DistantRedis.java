package dev.ratelimit.benchmarks;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** A proxy that holds back everything on its way to Redis for a while, without limiting what is in flight. */
final class DistantRedis implements AutoCloseable {

    private final long delayMillis;

    private final ServerSocket listener = new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final ScheduledExecutorService delayed = Executors.newSingleThreadScheduledExecutor();

    DistantRedis(int redisPort, long delayMillis) throws IOException {
        this.delayMillis = delayMillis;
        threads.execute(quietly(() -> {
            while (!listener.isClosed()) {
                relay(listener.accept(), new Socket(InetAddress.getLoopbackAddress(), redisPort));
            }
        }));
    }

    int port() {
        return listener.getLocalPort();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // a failed write ends the connection
    private void relay(Socket client, Socket redis) throws IOException {
        client.setTcpNoDelay(true);
        redis.setTcpNoDelay(true);
        threads.execute(quietly(() -> redis.getInputStream().transferTo(client.getOutputStream())));
        threads.execute(quietly(() -> {
            try (client;
                    redis) {
                byte[] buffer = new byte[65_536];
                for (int length; (length = client.getInputStream().read(buffer)) > 0; ) {
                    byte[] chunk = Arrays.copyOf(buffer, length);
                    delayed.schedule(
                            quietly(() -> redis.getOutputStream().write(chunk)), delayMillis, TimeUnit.MILLISECONDS);
                }
            }
        }));
    }

    private static Runnable quietly(Closeable work) {
        return () -> {
            try {
                work.close();
            } catch (IOException connectionEnded) {
                // as each one does when its benchmark is over
            }
        };
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
        delayed.shutdownNow();
    }
}
