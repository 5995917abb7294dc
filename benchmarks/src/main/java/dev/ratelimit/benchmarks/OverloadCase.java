package dev.ratelimit.benchmarks;

import dev.ratelimit.core.internal.shedding.Server;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Stream;

/**
 * A server, and the traffic that it gets. Loads are multiples of its capacity, and times are in seconds.
 *
 * @param politeLoad what twenty signed-in clients send together, at each time
 * @param flooders how many addresses send four times the capacity, from {@link #CHANGE} on
 * @param slowdown what each request's cost is multiplied by. At 0 the handler fails.
 * @param marks the figures are given for the stretches between these times, and the last is the end
 */
record OverloadCase(
        String name,
        Server server,
        DoubleUnaryOperator politeLoad,
        int flooders,
        DoubleUnaryOperator slowdown,
        List<Integer> marks) {

    static final int CHANGE = 3;
    static final int FLOOD = 4;

    private static final Server MIXED = Server.pool(40, 0.002).mixedWith(0.1, 0.5);
    private static final Server POOL = Server.pool(10, 0.05);

    static final OverloadCase COLD = new OverloadCase(
            "cold", Server.pool(104, 0.002).mixedWith(0.1, 0.5), time -> 0.7, 0, time -> 1, List.of(0, 15));

    static final OverloadCase WARM_UP = flood("warm-up", Server.pool(40, 0.02), 1, 8, 16);

    /**
     * "held-back" was not used in tuning the shedder. The cases that use up the CPU come last, because Sentinel reads the
     * machine's load average, which stays high for minutes.
     */
    static final List<OverloadCase> ALL = List.of(
            COLD,
            WARM_UP,
            flood("flood", POOL, 1, 8, 17),
            flood("crowd", POOL, 10_000, 10, 18),
            flood("slow", Server.pool(4, 0.2), 1, 18, 38),
            changed("quarter", Server.pool(4, 0.04), during(23, 4), 18, 23, 38, 41),
            changed("dependency", Server.pool(10_000, 0.1), during(60, 10), 18, 23),
            changed(
                    "hang",
                    Server.pool(10_000, 0.1),
                    time -> during(10, (10 - time) / 0.1).applyAsDouble(time),
                    10,
                    25,
                    28),
            changed("fail", Server.pool(4, 0.04), during(8, 0), 8, 13),
            new OverloadCase("calm", MIXED, time -> time % 5 > 4.75 ? 2 : 0.63, 0, time -> 1, List.of(0, 15)),
            flood("held-back", Server.pool(12, 0.015).mixedWith(0.2, 0.3), 5, 10, 20),
            flood("fast", Server.pool(40, 0.02), 1, 8, 14),
            flood("cpu", Server.cpu(Runtime.getRuntime().availableProcessors(), 0.02), 1, 8, 14));

    private static OverloadCase flood(String name, Server server, int flooders, int settled, int end) {
        return new OverloadCase(name, server, time -> 0.25, flooders, time -> 1, List.of(0, CHANGE, settled, end));
    }

    /** The clients send 70 requests a second throughout. */
    private static OverloadCase changed(String name, Server server, DoubleUnaryOperator slowdown, Integer... marks) {
        List<Integer> all = Stream.concat(Stream.of(CHANGE), Stream.of(marks)).toList();
        return new OverloadCase(name, server, time -> 70 / server.capacity(), 0, slowdown, all);
    }

    private static DoubleUnaryOperator during(int until, double slowdown) {
        return time -> time >= CHANGE && time < until ? slowdown : 1;
    }

    int seconds() {
        return marks.get(marks.size() - 1);
    }

    double floodLoad(double time) {
        return flooders > 0 && time >= CHANGE ? FLOOD : 0;
    }

    /** The requests a second at the end. */
    double rate() {
        return (politeLoad.applyAsDouble(seconds()) + floodLoad(seconds())) * server.capacity();
    }
}
