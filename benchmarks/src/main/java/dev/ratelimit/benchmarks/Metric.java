package dev.ratelimit.benchmarks;

/** A figure that a sample yields. All but the rate and the p99 are for one operation. */
enum Metric {
    RATE("k/s"),
    TIME("us"),
    P99("ms p99"),
    CPU("us CPU"),
    BYTES("bytes"),
    SCRIPT_CALLS("script calls"),
    SCRIPT_TIME("us in Redis");

    final String unit;

    Metric(String unit) {
        this.unit = unit;
    }

    double of(Sample sample) {
        return switch (this) {
            case RATE -> sample.operations() / sample.seconds() / 1e3;
            case TIME -> sample.seconds() * 1e6 / sample.operations();
            case P99 -> sample.p99Millis();
            case CPU -> sample.jvm().cpuNanos() / 1e3 / sample.operations();
            case BYTES -> (double) sample.jvm().allocatedBytes() / sample.operations();
            case SCRIPT_CALLS -> sample.redis().scriptCalls() / sample.operations();
            case SCRIPT_TIME -> sample.redis().scriptMicros() / sample.operations();
        };
    }
}
