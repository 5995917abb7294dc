package dev.ratelimit.core.share;

import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.algorithm.Limit;
import dev.ratelimit.core.algorithm.Outcome;
import dev.ratelimit.core.local.Tables;
import dev.ratelimit.core.store.Background;
import dev.ratelimit.core.store.Counters;
import dev.ratelimit.core.store.Demand;
import dev.ratelimit.core.store.Store;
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
public final class SharedStore implements Store {

    private static final System.Logger LOG = System.getLogger(SharedStore.class.getName());

    /** The first connection loads a client library, which no request should wait for. */
    private static final Duration LONGEST_START = Duration.ofSeconds(4);

    private static final Duration LONGEST_FLUSH = Duration.ofSeconds(2);
    private static final Duration LONGEST_RESET = Duration.ofMinutes(1);

    final Link link;
    final Sync sync;

    private final Remote remote;
    private final Sharing sharing;
    private final Tables<View> tables;
    private final LaneDecider decider;
    private final Gates gates;
    private final List<Background> threads = new ArrayList<>();

    public SharedStore(Remote remote, Sharing sharing, TimeSource time, long maxSize) {
        this.remote = remote;
        this.sharing = sharing;
        Link toRemote = new Link(remote, sharing, time);
        link = toRemote;
        tables = new Tables<>(() -> toRemote.now(0), maxSize, View::new);
        sync = new Sync(link, tables);
        decider = new LaneDecider(link, tables, sync);
        gates = new Gates(link, decider);
    }

    /** Connects if it can, and starts the background work either way. */
    public synchronized void start() {
        if (isRunning()) {
            return;
        }
        if (completes(remote.connect(), LONGEST_START)) {
            completes(link.probe(0).thenCompose(warm -> link.heartbeat()), LONGEST_START);
        }
        Background keeper = new Background("rate-limit-sync");
        keeper.every(Link.BEAT_INTERVAL, link::beat);
        keeper.every(sharing.syncInterval(), sync::begin);
        Background sweeper = new Background("rate-limit-sweeper");
        sweeper.every(Tables.SWEEP_INTERVAL, tables::sweep);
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
        threads.forEach(Background::close);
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
    public List<Outcome> acquireAll(List<Demand> demands) {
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
