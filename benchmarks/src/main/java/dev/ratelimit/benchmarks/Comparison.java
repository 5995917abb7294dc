package dev.ratelimit.benchmarks;

import java.util.List;

/** Runs the named parts of the comparison, or all. */
public final class Comparison {

    static final String OURS = "token-bucket";
    static final List<String> OTHER_ALGORITHMS =
            List.of("fixed-window", "sliding-window-log", "sliding-window-counter", "leaky-bucket");

    private Comparison() {}

    public static void main(String[] args) throws Exception {
        for (String part : args.length == 0 ? List.of("local", "heap", "growth", "redis", "http") : List.of(args)) {
            switch (part) {
                case "local" -> LocalComparison.speed();
                case "heap" -> {
                    LocalComparison.heap();
                    MemoryCapacity.print();
                }
                case "growth" -> LocalComparison.growth();
                case "redis" -> RedisComparison.run();
                case "http" -> HttpComparison.run();
                default ->
                    throw new IllegalArgumentException(
                            "The parts are local, heap, growth, redis and http, not " + part);
            }
        }
    }
}
