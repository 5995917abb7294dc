package dev.ratelimit.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;
import org.springframework.util.Assert;

/** One decision for a random key, against Redis. It leaves a {@link Report} behind. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class RedisBenchmark {

    @Param("token-bucket")
    public String contender;

    @Param("1")
    public int keys;

    @Param("6379")
    public int port;

    @Param("false")
    public boolean cluster;

    private final Queue<Client> clients = new ConcurrentLinkedQueue<>();
    private Contender subject;
    private String[] names;

    /** One thread's latencies. */
    @State(Scope.Thread)
    public static class Client {

        final Histogram nanos = new Histogram(2);
        long decisions;

        @Setup
        public void join(RedisBenchmark benchmark) {
            benchmark.clients.add(this);
        }

        @TearDown(Level.Iteration)
        public void forgetWarmUp(IterationParams iteration) {
            if (iteration.getType() == IterationType.WARMUP) {
                nanos.reset();
            }
        }
    }

    @Setup
    public void start() {
        subject = RedisContenders.create(contender, port, cluster);
        names = Contender.keys(keys);
        subject.meet(Stream.of(names));
    }

    @Benchmark
    public void decide(Client client) {
        long start = System.nanoTime();
        boolean allowed =
                subject.limiter().test(names[ThreadLocalRandom.current().nextInt(keys)]);
        client.nanos.recordValue(System.nanoTime() - start);
        client.decisions++;
        Assert.state(allowed != contender.equals("refused"), "The benchmark measured the wrong path");
    }

    @TearDown
    public void stop() throws Exception {
        Histogram all = new Histogram(2);
        clients.forEach(client -> all.add(client.nanos));
        long decisions =
                keys + clients.stream().mapToLong(client -> client.decisions).sum();
        new Report(decisions, all.getValueAtPercentile(99)).write();
        subject.resources().close();
    }

    /** What JMH does not measure, handed from its JVM to the comparison's in a file. */
    record Report(long decisions, long p99Nanos) {

        private static final Path FILE = Path.of("benchmarks", "target", "report");

        void write() throws IOException {
            Files.writeString(FILE, decisions + " " + p99Nanos);
        }

        static Report read() {
            try {
                String[] numbers = Files.readString(FILE).split(" ", 2);
                return new Report(Long.parseLong(numbers[0]), Long.parseLong(numbers[1]));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
