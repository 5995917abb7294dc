package dev.ratelimit.core.internal.shedding;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Counts the running requests, in all and for each client, without a common lock.
 *
 * <p>A request that hangs, or a slow upload, puts no load on the server and must not keep others out for ever. So time is cut
 * into periods, and only the requests that started in this period or the last one are <em>recent</em>.
 */
final class RunningRequests {

    private static final Count NONE = new Count(0, 0, 0, 0);

    private final AtomicReference<Count> total = new AtomicReference<>(NONE);
    private final ConcurrentHashMap<String, Count> clients = new ConcurrentHashMap<>();
    private volatile int period;

    /** Counts the request, unless that makes more than the given numbers in all or for its client. */
    boolean tryAdd(Place place, int most, int mostForClient) {
        place.period = period;
        boolean fits = changeTotal(place, 1) <= most;
        if (changeClient(place, 1) <= mostForClient && fits) {
            return true;
        }
        remove(place);
        return false;
    }

    void remove(Place place) {
        changeTotal(place, -1);
        changeClient(place, -1);
    }

    synchronized void nextPeriod() {
        period++;
    }

    int all() {
        return requireNonNull(total.get()).all;
    }

    int all(String client) {
        return clients.getOrDefault(client, NONE).all;
    }

    int recent() {
        return requireNonNull(total.get()).recent(period);
    }

    int recent(String client) {
        return clients.getOrDefault(client, NONE).recent(period);
    }

    /** Finds the client with the most recent requests. It looks at every client. */
    String busiest() {
        String busiest = "";
        int most = 0;
        for (Map.Entry<String, Count> client : clients.entrySet()) {
            int recent = client.getValue().recent(period);
            if (recent > most) {
                most = recent;
                busiest = client.getKey();
            }
        }
        return busiest;
    }

    int clients() {
        return clients.size();
    }

    private int changeTotal(Place place, int change) {
        return total.updateAndGet(count -> count.plus(place.period, change)).all;
    }

    private int changeClient(Place place, int change) {
        Count count = clients.compute(place.client, (client, before) -> {
            Count after = (before == null ? NONE : before).plus(place.period, change);
            return after.all == 0 ? null : after;
        });
        return count == null ? 0 : count.all;
    }

    /** All requests, and those of them that started in the given period and in the one before. */
    private record Count(int all, int period, int current, int previous) {

        Count plus(int started, int change) {
            if (started > period) {
                return new Count(all + change, started, change, started == period + 1 ? current : 0);
            }
            return new Count(
                    all + change,
                    period,
                    started == period ? current + change : current,
                    started == period - 1 ? previous + change : previous);
        }

        int recent(int now) {
            return now <= period ? current + previous : now == period + 1 ? current : 0;
        }
    }
}
