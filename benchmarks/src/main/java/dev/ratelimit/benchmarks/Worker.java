package dev.ratelimit.benchmarks;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.slf4j.LoggerFactory;

/** A JVM that stays up, and so stays warm, while the comparison sends it tasks. */
public final class Worker {
    private static final int TIMEOUT_MILLIS = 300_000;

    private final Path log;
    private final ObjectOutputStream tasks;
    private final ObjectInputStream answers;

    /** Code to run in the worker. What it captures and returns must be serializable. */
    interface Task<T> extends Callable<T>, Serializable {}

    Worker(Processes processes, Classpath classpath) throws IOException {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            log = processes.start(List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-Xms1g",
                    // Without a shedder, a flooded server keeps thousands of requests and their buffers.
                    classpath == Classpath.SHEDDING ? "-Xmx5g" : "-Xmx1g",
                    "-Xmn256m",
                    "-cp",
                    classpath.entries(),
                    Worker.class.getName(),
                    Integer.toString(listener.getLocalPort())));
            listener.setSoTimeout(TIMEOUT_MILLIS);
            Socket socket = listener.accept();
            socket.setSoTimeout(TIMEOUT_MILLIS);
            socket.setTcpNoDelay(true);
            tasks = new ObjectOutputStream(socket.getOutputStream());
            answers = new ObjectInputStream(socket.getInputStream());
        }
    }

    @SuppressWarnings("unchecked") // the answer is the task's result
    <T> T call(Task<T> task) {
        try {
            tasks.writeObject(task);
            return (T) answers.readObject();
        } catch (IOException | ClassNotFoundException e) {
            throw new IllegalStateException("A benchmark failed: see " + log, e);
        }
    }

    /** Runs tasks until one fails or the comparison goes away. */
    public static void main(String[] args) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]))) {
            socket.setTcpNoDelay(true);
            ObjectOutputStream answers = new ObjectOutputStream(socket.getOutputStream());
            ObjectInputStream tasks = new ObjectInputStream(socket.getInputStream());
            while (true) {
                answers.writeObject(((Task<?>) tasks.readObject()).call());
            }
        } catch (Exception | LinkageError e) {
            LoggerFactory.getLogger(Worker.class).error("The worker ends", e);
            System.exit(1);
        }
    }
}
