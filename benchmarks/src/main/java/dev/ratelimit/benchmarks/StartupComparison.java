package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.Contest.RELEASE;
import static dev.ratelimit.benchmarks.SpringContenders.NONE;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ratelimit.benchmarks.readme.ReadmeApplication;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.springframework.boot.SpringApplication;
import org.springframework.util.Assert;

/** The time from launching the README's application to its first answer, so that work which is only put off still counts. */
public final class StartupComparison {

    private static final String FLOOR = "floor";
    private static final String ANSWERED = "Answered as intended";

    private StartupComparison() {}

    static void run() throws IOException {
        String application = "benchmarks/target/classes"
                + File.pathSeparator
                + Files.readString(Path.of("benchmarks/target/startup-libraries"));
        Map<String, String> jars = Map.of(OURS, jarOf("."), RELEASE, jarOf("benchmarks/target/release"));
        new Results(
                        "Starting the README's application, until its first answer",
                        List.of(NONE, FLOOR, OURS, RELEASE),
                        new Schedule(3, 1, 1, 1, 6),
                        true,
                        (name, jvm) -> launch(name, application + jars.getOrDefault(name, "")))
                .addedRatio(Metric.TIME, OURS, RELEASE, NONE)
                .added(Metric.TIME, FLOOR, NONE);
    }

    /** An application gets the limiter packed, and that takes longer to load. */
    private static String jarOf(String checkout) throws IOException {
        Path jar = Files.createTempFile(Files.createDirectories(Path.of("benchmarks/target/runs")), "", ".jar");
        String core = checkout + "/rate-limit-core/target/classes";
        String starter = checkout + "/rate-limit-spring-boot-starter/target/classes";
        int status = ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(System.out, System.err, "cf", jar.toString(), "-C", core, "dev", "-C", starter, ".");
        Assert.state(status == 0, "The limiter could not be packed");
        return File.pathSeparator + jar;
    }

    private static Sample launch(String name, String classpath) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        long start = System.nanoTime();
        String output = Processes.output(java, "-cp", classpath, StartupComparison.class.getName(), name);
        double seconds = (System.nanoTime() - start) / 1e9;
        Assert.state(output.contains(ANSWERED), output);
        return new Sample(1, seconds, Double.NaN, new JvmUsage(0, 0));
    }

    /** Starts one contender's application, and ends at its first answer. */
    public static void main(String[] args) throws IOException {
        SpringApplication application = new SpringApplication(ReadmeApplication.class);
        if (args[0].equals(FLOOR)) {
            application.addPrimarySources(List.of(StartupFloor.class));
        }
        int port = application
                .run("--server.address=127.0.0.1", "--server.port=0")
                .getEnvironment()
                .getRequiredProperty("local.server.port", Integer.class);
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.getOutputStream().write("GET /hello HTTP/1.0\r\n\r\n".getBytes(US_ASCII));
            String answer = new String(socket.getInputStream().readAllBytes(), US_ASCII);
            boolean asIntended = answer.endsWith("Hello") && answer.contains("RateLimit") != args[0].equals(NONE);
            System.out.println(asIntended ? ANSWERED : answer);
        } finally {
            Runtime.getRuntime().halt(0); // stopping is no part of the time
        }
    }
}
