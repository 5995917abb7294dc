package dev.ratelimit.benchmarks;

import java.io.Serializable;

/** What one turn of one contender found. A part that it did not look at is NaN. */
record Sample(long operations, double seconds, double p99Millis, JvmUsage jvm, RedisUsage redis)
        implements Serializable {
    Sample(long operations, double seconds, double p99Millis, JvmUsage jvm) {
        this(operations, seconds, p99Millis, jvm, new RedisUsage(Double.NaN, Double.NaN));
    }

    Sample with(RedisUsage usage) {
        return new Sample(operations, seconds, p99Millis, jvm, usage);
    }
}
