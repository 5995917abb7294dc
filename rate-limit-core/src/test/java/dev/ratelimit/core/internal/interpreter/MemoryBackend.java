package dev.ratelimit.core.internal.interpreter;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.RateLimiters;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.backend.BackendName;
import dev.ratelimit.core.internal.backend.Call;
import dev.ratelimit.core.internal.backend.CounterBackend;
import dev.ratelimit.core.internal.directive.DirectiveLog;
import dev.ratelimit.core.internal.directive.EmptyDirectiveLog;
import dev.ratelimit.core.internal.distributed.DistributedSettings;
import dev.ratelimit.core.internal.distributed.DistributedStore;
import java.util.concurrent.CompletableFuture;

/** The interpreter as the backend of a single instance, with no database. */
public class MemoryBackend implements CounterBackend {

    private final MemoryTable table;
    private final TimeSource time;

    public MemoryBackend(MemoryTable table, TimeSource time) {
        this.table = table;
        this.time = time;
    }

    static RateLimiters limiters(MemoryTable table, TimeSource time) {
        DistributedSettings settings = new DistributedSettings(ofSeconds(30), OnFailure.REFUSE, 0, ofMillis(100), 1);
        DistributedStore store = new DistributedStore(new MemoryBackend(table, time), settings, time, 1 << 26);
        store.start();
        return RateLimiters.builder().store((clock, size) -> store).build();
    }

    @Override
    public BackendName name() {
        return new BackendName("memory", "the table");
    }

    @Override
    public void send(Call call) {
        call.complete(table.run(1, call.command(), call.callers(), time.epochMicros()));
    }

    @Override
    public CompletableFuture<?> resetAll() {
        table.clear();
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Instances> heartbeat() {
        return completedFuture(new Instances(1, false));
    }

    @Override
    public DirectiveLog directives() {
        return new EmptyDirectiveLog();
    }

    @Override
    public CompletableFuture<Long> generation(int shard) {
        return completedFuture(1L);
    }

    @Override
    public CompletableFuture<?> leave() {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<?> connect() {
        return completedFuture(null);
    }

    @Override
    public void renewIdentity() {}

    @Override
    public void disconnect() {}
}
