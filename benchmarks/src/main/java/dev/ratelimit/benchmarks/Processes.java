package dev.ratelimit.benchmarks;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;

/** The servers and workers of a comparison, all on loopback, which end with it. */
final class Processes implements AutoCloseable {

    private final Deque<Process> started = new ArrayDeque<>();

    /** Starts a process in a directory of its own, and gives its log. */
    Path start(List<String> command) throws IOException {
        Path directory = Files.createTempDirectory(Files.createDirectories(Path.of("benchmarks/target/runs")), "");
        Path log = directory.resolve("log");
        started.push(new ProcessBuilder(command)
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start());
        return log;
    }

    /** Starts a server, and waits until it listens. */
    private void serve(int port, List<String> command) throws IOException, InterruptedException {
        Path log = start(command);
        for (int attempt = 0; attempt < 600; attempt++) {
            try {
                new Socket(InetAddress.getLoopbackAddress(), port).close();
                return;
            } catch (ConnectException notYet) {
                Thread.sleep(100);
            }
        }
        throw new IOException("The server did not start: see " + log);
    }

    int redis(String... options) throws IOException, InterruptedException {
        int port = freePort();
        List<String> command = new ArrayList<>(
                List.of("redis-server", "--bind", "127.0.0.1", "--port", Integer.toString(port), "--save", ""));
        command.addAll(List.of(options));
        serve(port, command);
        return port;
    }

    List<Integer> redisCluster() throws IOException, InterruptedException {
        List<Integer> ports = new ArrayList<>();
        List<String> create = new ArrayList<>(List.of("redis-cli", "--cluster-yes", "--cluster", "create"));
        for (int i = 0; i < 3; i++) {
            ports.add(redis("--cluster-enabled", "yes", "--cluster-port", Integer.toString(freePort())));
            create.add("127.0.0.1:" + ports.get(i));
        }
        output(create.toArray(String[]::new));
        Thread.sleep(3000); // a new primary waits this long before it serves
        return ports;
    }

    static String cli(int port, String... arguments) {
        return output(Stream.concat(Stream.of("redis-cli", "-p", Integer.toString(port)), Stream.of(arguments))
                .toArray(String[]::new));
    }

    static String output(String... command) {
        try (InputStream output =
                new ProcessBuilder(command).redirectErrorStream(true).start().getInputStream()) {
            return new String(output.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    @Override
    public void close() {
        for (Process process : started) {
            process.destroy();
            process.onExit().join();
        }
    }
}
