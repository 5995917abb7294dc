package dev.ratelimit.core.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.algorithm.Limit;
import dev.ratelimit.core.share.Call;
import dev.ratelimit.core.share.Client;
import dev.ratelimit.core.share.Reply;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LaneTest {

    private static final Limit LIMIT =
            Limit.of(Policy.builder("p").limit(1).period(Duration.ofSeconds(1)).build());
    private static final Call CALL =
            new Call(Call.Kind.ACQUIRE, List.of(new Call.Step(LIMIT, Client.of("k"), 1, null, 0, false)));

    @Test
    void behindBatchesThatNeverLandTheQueueIsBoundedAndThoseWhoGiveUpMakeRoom() {
        Lane lane = new Lane(batch -> new CompletableFuture<>());
        List<CompletableFuture<Reply>> accepted = Stream.generate(() -> lane.submit(CALL))
                .limit(30_000)
                .filter(reply -> !reply.isCompletedExceptionally())
                .toList();
        assertThat(accepted.size()).isBetween(20_000, 20_100);

        accepted.forEach(reply -> reply.cancel(false));
        assertThat(lane.submit(CALL)).isNotDone();
    }
}
