package dev.ratelimit.core.internal.shedding;

import com.netflix.concurrency.limits.Limit;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.DoubleUnaryOperator;

/** Clients that send at random times, whatever the server does, and a server with a shedder in front. */
final class Simulation {
    static final double MAX_WAIT = 0.25;

    final Tally polite;
    final Tally all;
    final Bottleneck bottleneck;
    final LoadShedder shedder;

    /** Multiplies the cost of each request that starts. If it is infinite, the request never ends. */
    double slowdown = 1;

    /** A request fails once it has run for this long, as when its client gives up. Its work goes on. */
    double timeout = Double.POSITIVE_INFINITY;

    int mostRunning;

    private final Events events;
    private final Server server;
    private final int seconds;
    private final Bottleneck.Pool threads;
    private Gate gate;

    /** Runs a request, which then calls back when it ends, or sheds it. */
    private interface Gate {
        void enter(String client, int priority, Consumer<End> run, Runnable shed);
    }

    private interface End {
        void end(boolean answered);
    }

    Simulation(Server server, int seconds, long seed) {
        this.server = server;
        this.seconds = seconds;
        events = new Events(seed);
        polite = new Tally(seconds);
        all = new Tally(seconds);
        bottleneck = server.kind().create(events, server.workers());
        threads = new Bottleneck.Pool(events, server.threads());
        shedder = new LoadShedder(LoadShedder.MAX_CONCURRENCY, server.threads(), bottleneck::cpuLoad, 0);
        // As the starter has it: three quarters of the default max-waiting.
        Seats room = new Seats(server.threads() < LoadShedder.UNLIMITED_THREADS ? 75 : 7500);
        gate = (client, priority, run, shed) -> {
            Place place = shedder.enter(client, priority, room, events.nanos());
            mostRunning = Math.max(mostRunning, shedder.running());
            if (!place.admitted().isDone()) {
                events.after(MAX_WAIT, place::timeOut);
            }
            End end = answered -> {
                if (answered) {
                    place.finish();
                } else {
                    place.fail();
                }
            };
            var unused =
                    place.admitted().thenAccept(admitted -> events.after(0, admitted ? () -> run.accept(end) : shed));
        };
    }

    Simulation withoutShedder() {
        gate = (client, priority, run, shed) -> run.accept(answered -> {});
        return this;
    }

    /** Puts one of Netflix's limits in our place, as its {@code SimpleLimiter} applies them. */
    Simulation with(Limit limit) {
        AtomicInteger running = new AtomicInteger();
        gate = (client, priority, run, shed) -> {
            if (running.get() >= limit.getLimit()) {
                shed.run();
                return;
            }
            long start = events.nanos();
            int atStart = running.incrementAndGet();
            run.accept(answered -> {
                running.decrementAndGet();
                limit.onSample(start, Math.max(1, events.nanos() - start), atStart, !answered);
            });
        };
        return this;
    }

    /** Twenty signed-in clients, which together send this share of the server's capacity. */
    Simulation politeClients(double load) {
        return politeClients(load, time -> load);
    }

    Simulation politeClients(double mostLoad, DoubleUnaryOperator loadAt) {
        send(mostLoad, loadAt, () -> request("user " + events.random.nextInt(20), 1, polite, all));
        return this;
    }

    /** One client, with the polite ones' priority, that sends four times the capacity. */
    Simulation flooder(int from, int to) {
        return flooders(1, 1, from, to);
    }

    Simulation flooders(int clients, int priority, int from, int to) {
        send(
                4,
                time -> time >= from && time < to ? 4 : 0,
                () -> request("address " + events.random.nextInt(clients), priority, all));
        return this;
    }

    /** One client that keeps this many requests open, each for so long, and uses nothing but their places and threads. */
    Simulation uploader(int connections, double uploadSeconds, int from) {
        for (int i = 0; i < connections; i++) {
            at(from + events.random.nextDouble(), () -> upload(uploadSeconds));
        }
        return this;
    }

    /** The server starts at a tenth of its speed, and has nearly all of it after five seconds. */
    Simulation coldStart() {
        for (int step = 0; step <= 100; step++) {
            double time = step / 10.0;
            at(time, () -> slowdown = 1 / (1 - 0.9 * Math.exp(-time / 1.5)));
        }
        return this;
    }

    Simulation at(double time, Runnable change) {
        events.after(time, change);
        return this;
    }

    Simulation run() {
        events.run();
        polite.close();
        all.close();
        return this;
    }

    private void send(double mostLoad, DoubleUnaryOperator loadAt, Runnable request) {
        events.after(events.random.nextExponential() / (mostLoad * server.capacity()), () -> {
            if (events.now < seconds) {
                if (events.random.nextDouble(mostLoad) < loadAt.applyAsDouble(events.now)) {
                    request.run();
                }
                send(mostLoad, loadAt, request);
            }
        });
    }

    private void request(String client, int priority, Tally... tallies) {
        double sentAt = events.now;
        List<Tally> counting = List.of(tallies);
        counting.forEach(tally -> tally.sent(sentAt));
        Consumer<End> work = end -> {
            AtomicBoolean ended = new AtomicBoolean();
            End once = answered -> {
                if (!ended.getAndSet(true)) {
                    end.end(answered);
                }
            };
            if (Double.isFinite(slowdown)) {
                bottleneck.work(server.cost(events.random) * slowdown, () -> once.end(true));
            }
            if (Double.isFinite(timeout)) {
                events.after(timeout, () -> once.end(false));
            }
        };
        serve(
                client,
                priority,
                work,
                () -> counting.forEach(tally -> tally.answered(sentAt, events.now)),
                () -> counting.forEach(tally -> tally.shed(sentAt)));
    }

    private void upload(double uploadSeconds) {
        Runnable again = () -> events.after(0.1, () -> upload(uploadSeconds));
        if (events.now < seconds) {
            serve("uploader", 1, end -> events.after(uploadSeconds, () -> end.end(true)), again, again);
        }
    }

    private void serve(String client, int priority, Consumer<End> work, Runnable answered, Runnable shed) {
        threads.acquire(() -> gate.enter(
                client,
                priority,
                place -> work.accept(inTime -> {
                    place.end(inTime);
                    if (inTime) {
                        answered.run();
                    }
                    threads.release();
                }),
                () -> {
                    shed.run();
                    threads.release();
                }));
    }
}
