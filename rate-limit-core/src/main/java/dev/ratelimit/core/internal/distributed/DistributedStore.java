package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Counters;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.BackgroundThread;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A store whose counters all instances share. It decides once it has been started. */
public final class DistributedStore implements Store {

    private static final System.Logger LOG = System.getLogger(DistributedStore.class.getName());

    /** The first connection loads a client library, which no request should wait for. */
    private static final Duration LONGEST_START = Duration.ofSeconds(4);

    private static final Duration LONGEST_FLUSH = Duration.ofSeconds(2);
    private static final Duration LONGEST_RESET = Duration.ofMinutes(1);

    final BackendConnection link;
    final UsageFlusher sync;

    private final CounterBackend remote;
    private final DistributedSettings sharing;
    private final CounterCacheManager<CachedCounter> tables;
    private final BackendDecider decider;
    private final MultiShardAcquire gates;
    private final List<BackgroundThread> threads = new ArrayList<>();

    public DistributedStore(CounterBackend remote, DistributedSettings sharing, TimeSource time, long maxSize) {
        this.remote = remote;
        this.sharing = sharing;
        BackendConnection toRemote = new BackendConnection(remote, sharing, time);
        link = toRemote;
        tables = new CounterCacheManager<>(() -> toRemote.now(0), maxSize, CachedCounter::new);
        sync = new UsageFlusher(link, tables);
        decider = new BackendDecider(link, tables, sync);
        gates = new MultiShardAcquire(link, decider);
    }

    /** Connects if it can, and starts the background work either way. */
    public synchronized void start() {
        if (isRunning()) {
            return;
        }
        if (completes(remote.connect(), LONGEST_START)) {
            completes(link.probe(0).thenCompose(warm -> link.heartbeat()), LONGEST_START);
        }
        BackgroundThread keeper = new BackgroundThread("rate-limit-sync");
        keeper.every(BackendConnection.BEAT_INTERVAL, link::beat);
        keeper.every(sharing.syncInterval(), sync::begin);
        BackgroundThread sweeper = new BackgroundThread("rate-limit-sweeper");
        sweeper.every(CounterCacheManager.SWEEP_INTERVAL, tables::sweep);
        Collections.addAll(threads, keeper, sweeper);
    }

    public synchronized boolean isRunning() {
        return !threads.isEmpty();
    }

    /** Reports what is still owed and disconnects. The store can be started again. */
    @Override
    public synchronized void close() {
        if (!isRunning()) {
            return;
        }
        threads.forEach(BackgroundThread::close);
        threads.clear();
        if (completes(sync.flush(), LONGEST_FLUSH) && link.isUp(0)) {
            completes(remote.leave(), sharing.timeout());
        }
        remote.disconnect();
    }

    @Override
    public Counters open(Policy policy) {
        double tolerance =
                Limit.canBeTolerant(policy.algorithm()) ? policy.tolerance().orElse(sharing.tolerance()) : 0;
        OnFailure onFailure = policy.onFailure().orElse(sharing.onFailure());
        return new SharedCounters(tables.open(Limit.of(policy)), tolerance, onFailure, link, sync, decider);
    }

    @Override
    public List<Outcome> acquireAll(List<CounterRequest> demands) {
        return gates.acquireAll(demands);
    }

    @Override
    public void resetAll() {
        if (link.isDegraded()) {
            throw new RateLimiterUnavailableException();
        }
        tables.clear();
        if (!completes(remote.resetAll(), LONGEST_RESET)) {
            throw new RateLimiterUnavailableException();
        }
    }

    @Override
    public StoreStatus status() {
        return new StoreStatus(
                "redis", link.isDegraded(), link.census().instances(), tables.keys(), tables.evictions());
    }

    private static boolean completes(CompletableFuture<?> work, Duration patience) {
        try {
            work.get(patience.toNanos(), TimeUnit.NANOSECONDS);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } catch (ExecutionException | TimeoutException failure) {
            LOG.log(Level.DEBUG, "A call to Redis failed", failure);
            return false;
        }
    }
}
