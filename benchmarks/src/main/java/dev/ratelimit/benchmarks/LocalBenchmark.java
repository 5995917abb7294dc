package dev.ratelimit.benchmarks;

import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.springframework.util.Assert;

/** One decision for a random key, in this process. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init")
public class LocalBenchmark {

    @Param("token-bucket")
    public String contender;

    @Param("1")
    public int keys;

    @Param("false")
    public boolean spent;

    private Contender subject;
    private String[] names;

    @Setup
    public void start() {
        subject = LocalContenders.create(contender, spent ? 1 : Contender.AMPLE);
        names = Contender.keys(keys);
        subject.meet(Stream.of(names));
        System.gc(); // so that every contender's state is compacted alike
    }

    @Benchmark
    public boolean decide() {
        return subject.limiter()
                .test(names[keys == 1 ? 0 : ThreadLocalRandom.current().nextInt(keys)]);
    }

    @TearDown
    public void stop() throws Exception {
        Assert.state(
                IntStream.range(0, 100).filter(i -> decide() != spent).count() > 50,
                "The benchmark measured the wrong path");
        subject.resources().close();
    }
}
