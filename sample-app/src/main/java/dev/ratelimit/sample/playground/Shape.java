package dev.ratelimit.sample.playground;

import java.util.stream.LongStream;

/** When a client's requests arrive in the course of 30 seconds, in milliseconds, scaled to the limit. */
enum Shape {
    STEADY,
    PAGE_LOADS,
    WINDOW_BOUNDARY,
    AGENT;

    LongStream arrivals(int limit) {
        return switch (this) {
            case STEADY -> spread(0, 30_000, (limit * 9 + 1) / 2);
            case PAGE_LOADS ->
                LongStream.of(1000, 6000, 14_000, 17_000, 26_000)
                        .flatMap(start -> spread(start, 400, (limit * 7 + 9) / 10));
            case WINDOW_BOUNDARY ->
                LongStream.concat(spread(8000, 4000, limit * 3), spread(22_000, 8000, (limit + 1) / 2));
            case AGENT -> LongStream.of(1000, 21_000).flatMap(start -> spread(start, 6000, (limit * 5 + 1) / 2));
        };
    }

    private static LongStream spread(long start, long duration, int requests) {
        return LongStream.range(0, requests).map(i -> start + i * duration / requests);
    }
}
