package dev.ratelimit.core.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.distributed.HashedKey;
import dev.ratelimit.core.internal.distributed.Reply;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CommandBatcherTest {

    private static final Limit LIMIT =
            Limit.of(Policy.builder("p").limit(1).period(Duration.ofSeconds(1)).build());
    private static final Command CALL =
            new Command(Command.Kind.ACQUIRE, List.of(new Command.Step(LIMIT, HashedKey.of("k"), 1, null, 0, false)));

    @Test
    void behindBatchesThatNeverLandTheQueueIsBoundedAndThoseWhoGiveUpMakeRoom() {
        CommandBatcher lane = new CommandBatcher(batch -> new CompletableFuture<>());
        List<CompletableFuture<Reply>> accepted = Stream.generate(() -> lane.submit(CALL))
                .limit(30_000)
                .filter(reply -> !reply.isCompletedExceptionally())
                .toList();
        assertThat(accepted.size()).isBetween(20_000, 20_100);

        accepted.forEach(reply -> reply.cancel(false));
        assertThat(lane.submit(CALL)).isNotDone();
    }
}
