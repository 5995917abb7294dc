package dev.ratelimit.core.internal.distributed;

import static dev.ratelimit.core.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.core.Policies.admitted;
import static dev.ratelimit.core.Policies.policy;
import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.internal.distributed.SimulatedRedis.Fault;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** When two instances report what they have admitted, each within a share of 100. */
class PostponedReportTest {

    private final Fleet fleet =
            new Fleet(policy(FIXED_WINDOW, 2000, ofDays(1)).tolerance(0.1).build(), 2, Fault.NONE);
    private final RateLimiter limiter = fleet.limiters.get(0);

    private long reportedAfter(int millis) {
        fleet.run(millis, () -> {});
        return fleet.redis.totalCharged();
    }

    @Test
    void aSteadyTrickleIsReportedAtOnceAndThenEveryTwoSeconds() {
        for (int sync = 0; sync < 50; sync++) {
            limiter.tryAcquire("k");
            assertThat(reportedAfter(100)).isEqualTo(sync / 20 * 20 + 1);
        }
        assertThat(reportedAfter(2000)).isEqualTo(50);
        assertThat(fleet.redis.calls).isEqualTo(4);
    }

    @Test
    void aQuarterOfTheShareDoesNotWait() {
        limiter.peek("k");
        limiter.tryAcquire("k", 24);
        assertThat(reportedAfter(100)).isZero();
        limiter.tryAcquire("k");
        assertThat(reportedAfter(100)).isEqualTo(25);
    }

    @Test
    void aClientThatHasSpentItsLimitElsewhereIsFoundOutAtTheNextSync() {
        fleet.limiters.get(1).tryAcquire("k", 2000);
        assertThat(admitted(limiter, "k", 1)).isOne();
        fleet.run(100, () -> {});
        assertThat(admitted(limiter, "k", 1)).isZero();
    }

    @Test
    void aShutdownReportsWhatCouldWait() {
        limiter.peek("k");
        limiter.tryAcquire("k");
        assertThat(fleet.stores.get(0).flusher.flushAll()).isDone();
        assertThat(reportedAfter(0)).isOne();
    }

    @Test
    void whatWaitsWhenAnOutageBeginsIsWrittenBackOnce() {
        limiter.peek("k");
        limiter.tryAcquire("k", 3);
        fleet.redis.down = true;
        assertThat(reportedAfter(5000)).isZero();
        fleet.redis.down = false;
        assertThat(reportedAfter(1000)).isEqualTo(3);
        assertThat(reportedAfter(5000)).isEqualTo(3);
    }

    @Test
    void reportsDoNotWaitWhileTheyCouldFillTheQueue() {
        IntStream.range(0, 400).forEach(client -> {
            limiter.peek("k" + client);
            limiter.tryAcquire("k" + client);
        });
        assertThat(reportedAfter(100)).isEqualTo(400);
    }

    @Test
    void theReportsThatAreDueShareACallAmongThoseThatWait() {
        IntStream.range(0, 200).forEach(client -> limiter.peek("waits" + client));
        IntStream.range(0, 200).forEach(client -> {
            limiter.tryAcquire("waits" + client);
            limiter.tryAcquire("due" + client / 2);
        });
        long calls = fleet.redis.calls;
        assertThat(reportedAfter(100)).isEqualTo(200);
        assertThat(fleet.redis.calls).isEqualTo(calls + 1);
    }
}
