package dev.ratelimit.benchmarks;

/** The load shedders that are compared. */
enum Shedder {
    OURS,
    GRADIENT2,
    VEGAS,
    SENTINEL,
    NONE
}
