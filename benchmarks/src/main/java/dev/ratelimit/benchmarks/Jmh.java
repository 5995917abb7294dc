package dev.ratelimit.benchmarks;

import java.util.Map;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;

/** Runs one benchmark in a JVM of its own, and gives the median of its seconds. */
final class Jmh {

    private Jmh() {}

    static Sample run(String benchmark, int threads, int warmUpSeconds, int seconds, Map<String, ?> parameters) {
        ChainedOptionsBuilder options = new OptionsBuilder()
                .include(benchmark)
                .threads(threads)
                .forks(1)
                .jvmArgs("-Xms4g", "-Xmx4g", "-XX:+AlwaysPreTouch")
                .warmupIterations(warmUpSeconds)
                .warmupTime(TimeValue.seconds(1))
                .measurementIterations(seconds)
                .measurementTime(TimeValue.seconds(1))
                .shouldFailOnError(true)
                .output("benchmarks/target/jmh.log");
        parameters.forEach((name, value) -> options.param(name, value.toString()));
        try {
            return Sample.median(new Runner(options.build())
                    .runSingle().getAggregatedResult().getIterationResults().stream()
                            .map(iteration ->
                                    new Sample(iteration.getPrimaryResult().getScore()))
                            .toList());
        } catch (RunnerException e) {
            throw new IllegalStateException("See benchmarks/target/jmh.log", e);
        }
    }
}
