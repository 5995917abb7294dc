package dev.ratelimit.benchmarks;

import java.util.Objects;

/**
 * How long a comparison takes. All times are in seconds, for each contender in each of its JVMs.
 *
 * @param jvms how many JVMs a contender has in a full run, so that no single JVM's luck decides
 * @param firstWarmUp for the first row, which finds the JVM cold
 * @param warmUp for each further row
 * @param turn one measurement
 * @param rounds how many turns are measured
 */
record Schedule(int jvms, double firstWarmUp, double warmUp, double turn, int rounds) {
    /** A quick run has one JVM for each contender, fewer rounds, and the main rows only. */
    static final boolean QUICK = Boolean.getBoolean("quick");

    private static final double SCALE =
            Double.parseDouble(Objects.requireNonNullElse(System.getenv("BENCHMARK_SCALE"), "1"));

    Schedule {
        jvms = QUICK || SCALE < 1 ? 1 : jvms;
        firstWarmUp *= SCALE;
        warmUp *= SCALE;
        turn *= SCALE;
        rounds = QUICK ? rounds * 3 / 4 : rounds;
    }
}
