package dev.ratelimit.spring.support;

import static java.time.Duration.ofMillis;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** A redis-server process of the test's own, on a free loopback port. */
public final class RedisServer implements AutoCloseable {

    public final int port = freePort();
    public final Path directory;

    private Process process;

    /** Each argument is a line of its configuration. */
    public RedisServer(String... settings) {
        try {
            directory = Files.createTempDirectory("redis");
            List<String> lines = new ArrayList<>(List.of(
                    "bind 127.0.0.1", "port " + port, "save \"\"", "dir " + directory, "repl-diskless-sync-delay 0"));
            lines.addAll(List.of(settings));
            Files.write(directory.resolve("redis.conf"), lines);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        start();
    }

    public static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public void start() {
        try {
            Path configuration = directory.resolve("redis.conf");
            List<String> command = new ArrayList<>(List.of("redis-server", configuration.toString()));
            if (Files.readString(configuration).contains("sentinel ")) {
                command.add("--sentinel");
            }
            process = new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(directory.resolve("log").toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException("These tests need redis-server on the PATH", e);
        }
        await().pollInterval(ofMillis(20)).until(() -> cli("PING").matches("(?s)(PONG|NOAUTH).*"));
    }

    public String[] properties() {
        return new String[] {"spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + port};
    }

    public String cli(String... arguments) {
        return Commands.run(Stream.concat(
                        Stream.of("redis-cli", "-h", "127.0.0.1", "-p", Integer.toString(port)), Stream.of(arguments))
                .toArray(String[]::new));
    }

    /** How often a command has run. */
    public long calls(String command) {
        Matcher stats = Pattern.compile("cmdstat_" + command + ":calls=(\\d+)").matcher(cli("INFO", "commandstats"));
        return stats.find() ? Long.parseLong(stats.group(1)) : 0;
    }

    public void signal(String signal) {
        Commands.run("sh", "-c", "kill -" + signal + " " + process.pid());
    }

    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() {
        kill();
        FileSystemUtils.deleteRecursively(directory.toFile());
    }
}
