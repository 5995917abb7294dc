package dev.ratelimit.benchmarks;

import dev.ratelimit.core.internal.shedding.Tally;
import java.util.List;
import java.util.SplittableRandom;

/** The requests of one case for one server, at seeded random times, and what became of them. */
final class OverloadTraffic {
    final Tally polite;
    final Tally all;
    final int port;

    private final OverloadCase scenario;
    private final SplittableRandom random = new SplittableRandom(1);
    private double next;

    record Request(double due, String text, boolean isPolite, List<Tally> tallies) {}

    OverloadTraffic(OverloadCase scenario, int port) {
        this.scenario = scenario;
        this.port = port;
        polite = new Tally(scenario.seconds());
        all = new Tally(scenario.seconds());
    }

    boolean isDue(double now) {
        return next <= now && next < scenario.seconds();
    }

    Request take() {
        double due = next;
        double flood = scenario.floodLoad(due);
        double load = scenario.politeLoad().applyAsDouble(due) + flood;
        next += random.nextExponential() / (load * scenario.server().capacity());

        boolean isPolite = random.nextDouble(load) >= flood;
        int client = isPolite ? random.nextInt(20) : 256 + random.nextInt(scenario.flooders());
        // A lone flooder is signed in too, so that only fairness can help the others.
        boolean signedIn = isPolite || scenario.flooders() < 100;
        double cost = scenario.server().cost(random) * scenario.slowdown().applyAsDouble(due);
        String text = "GET /work?nanos=" + (long) (cost * 1e9) + " HTTP/1.1\r\nHost: localhost\r\n"
                + "X-Forwarded-For: 198.18." + client / 256 + "." + client % 256 + "\r\n"
                + (signedIn ? "X-User: yes\r\n\r\n" : "\r\n");
        return new Request(due, text, isPolite, isPolite ? List.of(polite, all) : List.of(all));
    }
}
