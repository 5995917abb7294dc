package dev.ratelimit.core.internal.shedding;

import static dev.ratelimit.core.internal.shedding.LoadShedder.MAX_CONCURRENCY;
import static dev.ratelimit.core.internal.shedding.LoadShedder.UNLIMITED_THREADS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The order of places, and that none is lost. {@link OverloadSimulationTest} covers how the limit is found. */
class LoadShedderTest {
    private Seats room = new Seats(100);
    private LoadShedder shedder = withCeiling(5);

    @Test
    void aFreePlaceGoesToTheHighestPriorityAndThenToTheClientWithTheFewestRunning() {
        List<Place> running = enter("a", "a", "a", "b", "c");
        Place ofBusy = enter("a", 0);
        Place ofLessBusy = enter("b", 0);
        Place ofIdle = enter("d", 0);
        Place important = enter("a", 1);
        List<Place> order = new ArrayList<>();
        for (Place place : List.of(ofBusy, ofLessBusy, ofIdle, important)) {
            var unused = place.admitted().thenRun(() -> order.add(place));
        }

        running.get(4).finish();
        important.finish();
        ofIdle.leave();
        ofLessBusy.finish();

        assertThat(order).containsExactly(important, ofIdle, ofLessBusy, ofBusy);
    }

    @Test
    void aWaitingClientMovesUpAsItsRequestsEnd() {
        List<Place> running = enter("a", "a", "b", "c", "c");
        Place ofB = enter("b", 0);
        Place ofA = enter("a", 0);
        Place important = enter("d", 1);

        running.get(0).finish();
        running.get(1).finish();

        assertThat(important.admitted()).isCompletedWithValue(true);
        assertThat(ofA.admitted()).isCompletedWithValue(true);
        assertThat(ofB.admitted()).isNotDone();
    }

    @Test
    void aFullRoomShedsTheNewestWaiterOfTheLowestPrioritysBusiestClient() {
        room = new Seats(4);
        enter("a", "b", "c", "d", "e");
        List<Place> ofFlooder = enter("flooder", "flooder", "flooder");
        Place ofRunningClient = enter("a", 0);

        Place polite = enter("polite", 0);
        Place more = enter("flooder", 0);
        Place unimportant = enter("other", -1);

        assertThat(List.of(ofFlooder.get(2), more, unimportant))
                .allSatisfy(place -> assertThat(place.admitted()).isCompletedWithValue(false));
        assertThat(List.of(ofFlooder.get(0), ofFlooder.get(1), ofRunningClient, polite))
                .allSatisfy(place -> assertThat(place.admitted()).isNotDone());
        assertThat(shedder.shed()).isEqualTo(3);
    }

    @Test
    void oneClientCannotHoldAllPlacesEvenWithPriority() {
        enter("a", "a", "a", "a");

        assertThat(enter("a", 1).admitted()).isNotDone();
        assertThat(enter("b", 0).admitted()).isCompletedWithValue(true);
    }

    @Test
    void requestsThatLeaveTheirThreadsDoNotCountAgainstThem() {
        shedder = new LoadShedder(MAX_CONCURRENCY, 5, () -> 0, 0);
        List<Place> places = enter("a", "a", "a", "a", "a");
        assertThat(places.get(4).admitted()).isNotDone();

        places.get(0).detach();

        assertThat(places.get(4).admitted()).isCompletedWithValue(true);
    }

    @Test
    void aTimeOutShedsOnlyAWaitingRequestAndACancelledOneIsNotCountedAsShed() {
        List<Place> places = enter("a", "b", "c", "d", "e", "late", "cancelled");

        places.get(0).timeOut();
        places.get(5).timeOut();
        places.get(6).leave();

        assertThat(shedder.running()).isEqualTo(5);
        assertThat(shedder.shed()).isEqualTo(1);
        assertThat(room.free()).isEqualTo(100);
    }

    @Test
    void keepsNothingOfAMillionClients() {
        WeakReference<String> ran = new WeakReference<>(comeAndGo(0, 1_000_000));
        enter("a", "b", "c", "d", "e");
        WeakReference<String> waited = new WeakReference<>(comeAndGo(1_000_000, 1_001_000));

        await().until(() -> {
            System.gc();
            return ran.refersTo(null) && waited.refersTo(null);
        });
        assertThat(shedder.running()).isEqualTo(5);
    }

    @Test
    void noPlaceLeaksAndTheCeilingHoldsHoweverThreadsEndTheirRequests() {
        shedder = new LoadShedder(8, 10, () -> 1, 0);
        room = new Seats(6);
        AtomicLong now = new AtomicLong();
        Set<Place> running = ConcurrentHashMap.newKeySet();
        Queue<Place> open = new ConcurrentLinkedQueue<>();
        AtomicInteger most = new AtomicInteger();

        IntStream.range(0, 4).parallel().forEach(seed -> {
            SplittableRandom random = new SplittableRandom(seed);
            for (int i = 0; i < 50_000; i++) {
                Place place = shedder.enter("c" + random.nextInt(4), random.nextInt(2), room, now.addAndGet(1_000_000));
                if (place.admitted().getNow(false)) {
                    running.add(place);
                    most.accumulateAndGet(running.size(), Math::max);
                }
                open.add(place);
                if (open.size() > random.nextInt(30)) {
                    Place old = open.poll();
                    if (old != null) {
                        running.remove(old);
                        List<Runnable> steps = List.of(old::finish, old::leave, old::timeOut, old::detach);
                        steps.get(random.nextInt(4)).run();
                        steps.get(random.nextInt(2)).run();
                    }
                }
            }
        });
        open.forEach(Place::finish);

        assertThat(most).hasValueLessThanOrEqualTo(8);
        assertThat(shedder.shed()).isPositive();
        assertThat(List.of(shedder.running(), shedder.waiting(), room.free())).containsExactly(0, 0, 6);
    }

    /** Gives the first client's key. */
    private String comeAndGo(int from, int to) {
        String first = "client " + from;
        enter(first, 0).finish();
        IntStream.range(from + 1, to).forEach(i -> enter("client " + i, 0).finish());
        return first;
    }

    private static LoadShedder withCeiling(int ceiling) {
        return new LoadShedder(ceiling, UNLIMITED_THREADS, () -> 0, 0);
    }

    private List<Place> enter(String... clients) {
        return Stream.of(clients).map(client -> enter(client, 0)).toList();
    }

    private Place enter(String client, int priority) {
        return shedder.enter(client, priority, room, 0);
    }
}
