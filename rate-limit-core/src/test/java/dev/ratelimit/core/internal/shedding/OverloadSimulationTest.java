package dev.ratelimit.core.internal.shedding;

import static dev.ratelimit.core.internal.shedding.Simulation.MAX_WAIT;
import static org.assertj.core.api.Assertions.assertThat;

import com.netflix.concurrency.limits.limit.Gradient2Limit;
import com.netflix.concurrency.limits.limit.VegasLimit;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the shedder achieves on simulated servers. Each change comes at second 20, and the shedder then gets 15 seconds. */
class OverloadSimulationTest {
    private static final long SEED = Long.getLong("seed", 7);

    private static final Server SMALL = Server.pool(10, 0.05);
    private static final Server MIXED = Server.pool(16, 0.005).mixedWith(0.1, 0.155);

    static final List<Server> USUAL = List.of(
            SMALL, MIXED, MIXED.onThreads(200), Server.pool(40, 0.002).mixedWith(0.1, 0.5), Server.cpu(2, 0.01));

    static final List<Server> ALL = Stream.concat(
                    USUAL.stream(),
                    Stream.of(
                            Server.pool(4, 0.2),
                            Server.cpu(2, 0.1),
                            Server.pool(1000, 0.1).onThreads(200)))
            .toList();

    /** These were not used in tuning. */
    static final List<Server> HELD_BACK = List.of(
            Server.pool(100, 0.005),
            Server.cpu(16, 0.0008),
            Server.pool(25, 0.03).mixedWith(0.05, 0.9).onThreads(200),
            Server.pool(200, 0.6),
            Server.cpu(8, 0.004).mixedWith(0.25, 0.06));

    @Tag("full")
    @ParameterizedTest
    @FieldSource("ALL")
    void shedsNothingAtSeventyPercentWithBurstsFromAColdStart(Server server) {
        int seconds = secondsFor(server);
        Simulation run = simulate(server, seconds)
                .politeClients(2, time -> time % 5 > 4.75 ? 2 : 0.63)
                .coldStart()
                .run();

        assertThat(run.all.shedShare(0, seconds)).isLessThan(1e-4);
    }

    @Test
    void shedsNothingWhenLongRequestsPileUpAtTheStart() {
        Server server = Server.pool(10_000, 2).mixedWith(0.6, 12);

        assertThat(simulate(server, 90).politeClients(0.04).run().all.shedShare(0, 90))
                .isZero();
    }

    @Tag("full")
    @ParameterizedTest
    @FieldSource("ALL")
    void shedsTheClientThatFloods(Server server) {
        int end = secondsFor(server);
        Simulation run =
                simulate(server, end).politeClients(0.25).flooder(20, end).run();

        assertThat(run.polite.answeredShare(35, end)).isGreaterThan(0.99);
        assertThat(run.all.answeredEachSecond(35, end)).isGreaterThan(0.9 * server.capacity());
        assertThat(run.all.p99(35, end)).isLessThan(2 * unloadedP99(server) + MAX_WAIT);
    }

    @Tag("full")
    @ParameterizedTest
    @FieldSource("ALL")
    void servesSignedInUsersInAFloodFromTenThousandAddresses(Server server) {
        int end = secondsFor(server);
        Simulation run = simulate(server, end)
                .politeClients(0.25)
                .flooders(10_000, 0, 20, end)
                .run();

        assertThat(run.polite.answeredShare(35, end)).isGreaterThan(0.99);
    }

    @Tag("full")
    @ParameterizedTest
    @FieldSource("HELD_BACK")
    void meetsItsTargets(Server server) {
        shedsNothingAtSeventyPercentWithBurstsFromAColdStart(server);
        shedsTheClientThatFloods(server);
        servesSignedInUsersInAFloodFromTenThousandAddresses(server);
    }

    @Test
    void meetsThemOnASmallPool() {
        meetsItsTargets(SMALL);
        followsACapacityThatFallsToAQuarterAndReturns(SMALL);
    }

    @Test
    void servesPoliteClientsTwiceAsWellAsNetflixsLimitsOrNoShedder() {
        double ours = politeShareInAFlood(run -> run);

        assertThat(List.of(
                        politeShareInAFlood(run -> run.with(Gradient2Limit.newDefault())),
                        politeShareInAFlood(run -> run.with(VegasLimit.newDefault())),
                        politeShareInAFlood(Simulation::withoutShedder)))
                .allMatch(share -> share < ours / 2);
    }

    @Tag("full")
    @Test
    void doesNotDriftInAnHour() {
        Server server = SMALL;
        Simulation run =
                simulate(server, 3600).politeClients(0.25).flooder(20, 3600).run();

        for (int from = 300; from < 3600; from += 300) {
            assertThat(run.all.p99(from, from + 300)).isLessThan(2 * unloadedP99(server) + MAX_WAIT);
            assertThat(run.all.answeredEachSecond(from, from + 300)).isGreaterThan(0.9 * server.capacity());
        }
    }

    @Tag("full")
    @ParameterizedTest
    @FieldSource("USUAL")
    void followsACapacityThatFallsToAQuarterAndReturns(Server server) {
        Simulation run = simulate(server, 100).politeClients(0.7);
        run.at(20, () -> run.slowdown = 4).at(65, () -> run.slowdown = 1).run();

        assertThat(run.all.answeredEachSecond(35, 65)).isGreaterThan(0.75 * server.capacity() / 4);
        assertThat(run.all.answeredShare(80, 100)).isGreaterThan(0.99);
    }

    @Test
    void followsAPoolThatShrinksToAQuarterAndGrowsAgain() {
        Simulation run = simulate(MIXED, 100).politeClients(0.1).flooder(5, 100);
        run.at(20, () -> run.bottleneck.resize(4))
                .at(65, () -> run.bottleneck.resize(16))
                .run();

        assertThat(run.all.answeredEachSecond(35, 65)).isGreaterThan(0.85 * MIXED.capacity() / 4);
        assertThat(run.all.p99(35, 65)).isLessThan(2 * unloadedP99(MIXED) + MAX_WAIT);
        assertThat(run.all.answeredEachSecond(80, 100)).isGreaterThan(0.9 * MIXED.capacity());
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.01, 0.1, 0.3})
    void servesADependencyThatIsTenTimesSlowerButHasNoQueue(double seconds) {
        Server server = Server.pool(100_000, seconds);
        Simulation run = simulate(server, 60).politeClients(500 / server.capacity());
        run.at(20, () -> run.slowdown = 10).run();

        assertThat(run.all.shedShare(35, 60)).isLessThan(0.05);
    }

    @ParameterizedTest
    @ValueSource(doubles = {1, 1.8, 2.5, 6})
    void shedsNothingWhenQuickRequestsSuddenlyTakeSeconds(double seconds) {
        assertThat(afterAStepTo(seconds).all.shedShare(0, 120)).isZero();
    }

    @Test
    void servesRequestsThatTakeSoLongThatTheySeemToHang() {
        assertThat(afterAStepTo(15).all.shedShare(90, 120)).isLessThan(0.05);
    }

    @Test
    void stopsAHangFromFillingMemoryAndServesAgainThoughTheHungRequestsNeverEnd() {
        Simulation run = simulate(MIXED, 150).politeClients(0.7);
        run.at(20, () -> run.slowdown = Double.POSITIVE_INFINITY)
                .at(120, () -> run.slowdown = 1)
                .run();

        assertThat(run.mostRunning).isLessThan(10_000);
        assertThat(run.all.answeredShare(135, 150)).isGreaterThan(0.99);
    }

    @Tag("full")
    @ParameterizedTest
    @FieldSource("USUAL")
    void recoversInAFloodAfterTheHandlerHasFailedAtOnce(Server server) {
        Simulation run = simulate(server, 70).politeClients(0.25).flooder(5, 70);
        run.at(20, () -> run.slowdown = 0.001).at(35, () -> run.slowdown = 1);
        run.at(20, () -> run.timeout = 0).at(35, () -> run.timeout = 60).run();

        assertThat(run.polite.answeredShare(50, 70)).isGreaterThan(0.98);
        assertThat(run.all.answeredEachSecond(50, 70)).isGreaterThan(0.85 * server.capacity());
    }

    @ParameterizedTest
    @CsvSource({"4, 0.2, 0.5, 4", "4, 0.2, 2, 1.5", "10, 0.05, 0.3, 1.5", "20, 0.02, 0.5, 1.5"})
    void findsTheBacklogOfRequestsThatTimeOut(int workers, double seconds, double timeout, double load) {
        Server server = Server.pool(workers, seconds);
        Simulation run = simulate(server, 70).politeClients(load, time -> time < 20 ? 0.5 : load);
        run.timeout = timeout;

        assertThat(run.run().all.answeredEachSecond(40, 70)).isGreaterThan(0.9 * server.capacity());
    }

    @ParameterizedTest
    @CsvSource({"3.3, 20", "2.7, 50"})
    void stopsSheddingIfRequestsTimeOutThoughNothingQueues(double timeout, int from) {
        Server server = Server.pool(100_000, 0.3);
        Simulation run = simulate(server, 80).politeClients(200 / server.capacity());
        run.timeout = timeout;
        run.at(20, () -> run.slowdown = 10).run();

        assertThat(run.all.shedShare(from, 80)).isLessThan(0.05);
    }

    @Test
    void noticesALoadThatIsOnlyALittleTooHigh() {
        Simulation run = simulate(MIXED, 180)
                .politeClients(1.05, time -> time < 20 ? 0.7 : 1.05)
                .run();

        assertThat(run.all.answeredEachSecond(120, 180)).isGreaterThan(0.9 * MIXED.capacity());
    }

    @Tag("full")
    @ParameterizedTest
    @ValueSource(ints = {200, LoadShedder.UNLIMITED_THREADS})
    void servesOthersBesideOneClientsSlowUploads(int threads) {
        Simulation run = simulate(MIXED.onThreads(threads), 90)
                .politeClients(0.25)
                .uploader(1000, 30, 20)
                .run();

        assertThat(run.polite.answeredShare(20, 90)).isGreaterThan(0.95);
    }

    private static Simulation afterAStepTo(double seconds) {
        Server server = Server.pool(100_000, 0.02);
        Simulation run = simulate(server, 120).politeClients(60 / server.capacity());
        return run.at(20, () -> run.slowdown = seconds / 0.02).run();
    }

    private static double politeShareInAFlood(UnaryOperator<Simulation> shedder) {
        Simulation run = simulate(MIXED, 60).politeClients(0.25).flooder(20, 60);
        return shedder.apply(run).run().polite.answeredShare(35, 60);
    }

    private static double unloadedP99(Server server) {
        return simulate(server, 60).politeClients(0.1).run().all.p99(0, 60);
    }

    /** A slow server needs longer to give enough requests for a figure. */
    private static int secondsFor(Server server) {
        return 45 + (int) (15_000 / server.capacity());
    }

    private static Simulation simulate(Server server, int seconds) {
        return new Simulation(server, seconds, SEED);
    }
}
