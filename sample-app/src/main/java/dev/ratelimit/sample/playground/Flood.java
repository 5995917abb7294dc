package dev.ratelimit.sample.playground;

import dev.ratelimit.sample.playground.SimulatedServer.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** What became of the requests that were sent in each second, while one client flooded a server. Times are in milliseconds. */
record Flood(List<Second> polite, List<Second> flooder) {

    private static final int SECONDS = 40;
    private static final int FLOOD_FROM = 10_000;
    private static final int FLOOD_TO = 30_000;
    private static final int PATIENCE = 2000;

    private static final String FLOODER = "flooder";
    private static final int FLOODER_PER_SECOND = 400;
    private static final int POLITE_CLIENTS = 5;
    private static final int POLITE_PER_SECOND = 8;

    /** A request is late if its client had given up before the answer. */
    static final class Second {
        public int answered;
        public int late;
        public int shed;
    }

    /** Every run has the same requests. */
    static Flood of(boolean shedding) {
        SimulatedServer server = new SimulatedServer(shedding);
        Random random = new Random(1);
        List<Request> requests = new ArrayList<>();
        for (int now = 0; now < SECONDS * 1000 + PATIENCE; now++) {
            server.advanceTo(now);
            for (String client : sendersAt(now, random)) {
                requests.add(server.receive(client, 50 + random.nextInt(101)));
            }
        }
        Flood flood = new Flood(emptySeconds(), emptySeconds());
        requests.stream().filter(request -> request.sent < SECONDS * 1000).forEach(flood::count);
        return flood;
    }

    private static List<String> sendersAt(int now, Random random) {
        List<String> senders = new ArrayList<>();
        for (int i = 0; i < POLITE_CLIENTS; i++) {
            if (random.nextInt(1000) < POLITE_PER_SECOND) {
                senders.add("polite-" + i);
            }
        }
        if (now >= FLOOD_FROM && now < FLOOD_TO && random.nextInt(1000) < FLOODER_PER_SECOND) {
            senders.add(FLOODER);
        }
        return senders;
    }

    private static List<Second> emptySeconds() {
        return Stream.generate(Second::new).limit(SECONDS).toList();
    }

    private void count(Request request) {
        Second second = (request.client.equals(FLOODER) ? flooder : polite).get(request.sent / 1000);
        if (request.shed) {
            second.shed++;
        } else if (request.answered - request.sent <= PATIENCE) {
            second.answered++;
        } else {
            second.late++;
        }
    }
}
