package dev.ratelimit.sample.playground;

import dev.ratelimit.core.internal.shedding.LoadShedder;
import dev.ratelimit.core.internal.shedding.Place;
import dev.ratelimit.core.internal.shedding.WaitingRoom;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A server whose requests queue for ten database connections. Times are in milliseconds.
 *
 * <p>It calls the starter's own shedder, with the default settings, so that it can give it a simulated time. That class is not
 * API. An application only needs {@code rate-limit.load-shedding}.
 */
final class SimulatedServer implements WaitingRoom {

    private static final int CONNECTIONS = 10;
    private static final int MAX_WAIT = 250;
    private static final int MAX_WAITING = 100;

    private final @Nullable LoadShedder shedder;
    private final Queue<Request> deadlines = new ArrayDeque<>();
    private final Queue<Request> needConnection = new ArrayDeque<>();
    private final Queue<Request> working = new PriorityQueue<>(Comparator.comparingInt(request -> request.answered));
    private int waiting;
    private int now;

    static final class Request {
        final String client;
        final int sent;
        final int work;
        int answered = Integer.MAX_VALUE;
        boolean shed;

        private Runnable timeOut = () -> {};
        private Runnable finish = () -> {};

        Request(String client, int sent, int work) {
            this.client = client;
            this.sent = sent;
            this.work = work;
        }
    }

    SimulatedServer(boolean shedding) {
        shedder = shedding
                ? new LoadShedder(LoadShedder.MAX_CONCURRENCY, LoadShedder.UNLIMITED_THREADS, () -> 0, 0)
                : null;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // the callback cannot fail
    Request receive(String client, int work) {
        Request request = new Request(client, now, work);
        if (shedder == null) {
            needConnection.add(request);
            return request;
        }
        Place place = shedder.enter(client, 0, this, TimeUnit.MILLISECONDS.toNanos(now));
        request.timeOut = place::timeOut;
        request.finish = place::finish;
        deadlines.add(request);
        place.admitted().thenAccept(admitted -> {
            request.shed = !admitted;
            if (admitted) {
                needConnection.add(request);
            }
        });
        return request;
    }

    void advanceTo(int time) {
        now = time;
        while (!working.isEmpty() && working.element().answered <= now) {
            working.remove().finish.run();
        }
        while (!deadlines.isEmpty() && deadlines.element().sent + MAX_WAIT <= now) {
            deadlines.remove().timeOut.run();
        }
        while (!needConnection.isEmpty() && working.size() < CONNECTIONS) {
            Request next = needConnection.remove();
            next.answered = now + next.work;
            working.add(next);
        }
    }

    @Override
    public boolean tryEnter() {
        if (waiting == MAX_WAITING) {
            return false;
        }
        waiting++;
        return true;
    }

    @Override
    public void leave() {
        waiting--;
    }

    @Override
    public double maxWait() {
        return MAX_WAIT / 1000.0;
    }
}
