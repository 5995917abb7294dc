package dev.ratelimit.core.internal.redis;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.distributed.Command;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.HashedKey;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CommandBatcherTest {

    private static final Limit LIMIT =
            Limit.of(Policy.builder("p").limit(1).period(ofSeconds(1)).build());
    private static final Command COMMAND = new Command(
            Operation.ACQUIRE,
            List.of(new Command.Step(new CounterRequest(LIMIT, "k", 1), HashedKey.of("k"), List.of())));

    @Test
    void behindBatchesThatNeverEndTheQueueIsBoundedAndAbandonedCommandsMakeRoom() {
        CommandBatcher batcher = new CommandBatcher(batch -> new CompletableFuture<>(), nanos -> {});
        AtomicBoolean abandoned = new AtomicBoolean();

        long accepted = Stream.generate(() -> batcher.submit(COMMAND, abandoned::get))
                .limit(30_000)
                .filter(reply -> !reply.isDone())
                .count();

        assertThat(accepted).isBetween(20_000L, 20_100L);
        abandoned.set(true);
        assertThat(batcher.submit(COMMAND, () -> false)).isNotDone();
    }
}
