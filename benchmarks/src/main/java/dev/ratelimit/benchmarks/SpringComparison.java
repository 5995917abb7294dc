package dev.ratelimit.benchmarks;

import static dev.ratelimit.benchmarks.Contest.OURS;
import static dev.ratelimit.benchmarks.Contest.RELEASE;
import static dev.ratelimit.benchmarks.SpringContenders.NONE;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;

/** What the filters and the annotation cost within one process. */
final class SpringComparison {
    private static final int CLIENTS = 10_000;

    private static final String SHEDDING = "ours, with a load shedder";

    private SpringComparison() {}

    static void servlet() throws IOException {
        filter("Servlet", name -> Load.inProcess(SpringContenders.servlet(name, 1, 1, CLIENTS), CLIENTS));
    }

    static void webFlux() throws IOException {
        filter("WebFlux", name -> Load.inProcess(SpringContenders.webFlux(name, CLIENTS), CLIENTS));
    }

    private static void filter(String stack, Contest.LoadFactory load) throws IOException {
        try (Contest contest = new Contest(new Schedule(3, 5, 3, 0.25, 4))) {
            Results results = contest.measure(
                    stack + " filter, 10,000 clients", List.of(OURS, SHEDDING, RELEASE, Floor.NAME, NONE), name -> {
                        if (name.equals(SHEDDING)) {
                            System.setProperty("rate-limit.load-shedding.api.paths", "/api/**");
                        }
                        return load.create(name);
                    });
            for (Metric metric : List.of(Metric.TIME, Metric.BYTES)) {
                results.addedRatio(metric, OURS, RELEASE, NONE)
                        .addedRatio(metric, OURS, Floor.NAME, NONE)
                        .added(metric, SHEDDING, OURS);
            }
        }
    }

    static void interfaces() throws IOException {
        grow(
                "WebFlux filter, %,d clients",
                CLIENTS, (name, keys) -> Load.inProcess(SpringContenders.webFlux(name, keys), keys));
        grow(
                "Annotation on a Mono, %,d clients",
                CLIENTS, (name, keys) -> Load.inProcess(SpringContenders.mono(name, keys), keys));
        grow(
                "Servlet filter, 3 policies on a request, %,d clients",
                CLIENTS, (name, keys) -> Load.inProcess(SpringContenders.servlet(name, 1, 3, keys), keys));
        grow(
                "Servlet filter, %d policies on a request, 1,000 clients",
                3, (name, policies) -> Load.inProcess(SpringContenders.servlet(name, 1, policies, 1000), 1000));
        grow(
                "Servlet filter, %d paths with a policy each, one client",
                20, (name, paths) -> Load.inProcess(SpringContenders.servlet(name, paths, 1, 1), 1));
    }

    static void grpc() throws IOException {
        grow(
                "gRPC interceptors, %,d clients",
                CLIENTS, (name, keys) -> Load.inProcess(GrpcContenders.unary(name, keys), keys));
    }

    interface SizedLoad extends Serializable {
        Load create(String contender, int size) throws Exception;
    }

    /** Measures the usual size and ten times that, side by side. */
    static void grow(String title, int size, SizedLoad load) throws IOException {
        String tenfold = "ours, at ten times that";
        try (Contest contest = new Contest(new Schedule(1, 3, 3, 0.25, 4))) {
            contest.measure(
                            title.formatted(size),
                            List.of(NONE, OURS, tenfold),
                            name -> load.create(name, name.equals(tenfold) ? 10 * size : size))
                    .addedRatio(Metric.TIME, tenfold, OURS, NONE)
                    .added(Metric.BYTES, OURS, NONE);
        }
    }
}
