package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.OwnLimit;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.backend.CounterBackend;
import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.backend.SplitRequiredException;
import dev.ratelimit.core.internal.directive.DirectiveTable;
import dev.ratelimit.core.internal.directive.Directives;
import dev.ratelimit.core.internal.directive.SharedDirectives;
import dev.ratelimit.core.internal.distributed.cache.CachedCounter;
import dev.ratelimit.core.internal.distributed.cache.CachedDecider;
import dev.ratelimit.core.internal.distributed.cache.CounterUpdater;
import dev.ratelimit.core.internal.distributed.cache.FlushQueue;
import dev.ratelimit.core.internal.distributed.cache.LateReplies;
import dev.ratelimit.core.internal.distributed.cache.Receipts;
import dev.ratelimit.core.internal.distributed.cache.RefundSender;
import dev.ratelimit.core.internal.distributed.cache.UsageFlusher;
import dev.ratelimit.core.internal.distributed.health.BackendConnection;
import dev.ratelimit.core.internal.distributed.health.BackendFailure;
import dev.ratelimit.core.internal.distributed.health.HealthMonitor;
import dev.ratelimit.core.internal.distributed.lease.LeaseKeeper;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.MultiPartDecision;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import dev.ratelimit.core.internal.support.BackgroundThread;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.support.HashedKey;
import dev.ratelimit.core.internal.support.Scheduler;
import dev.ratelimit.core.internal.usage.UsageRecords;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The store whose counters all instances share. It decides on the cached counters, else in the backend, else by the
 * fallback.
 */
public final class DistributedStore implements Store {

    private static final System.Logger LOG = System.getLogger(DistributedStore.class.getName());

    /** The first connection loads the client library, and no request should have to wait for that. */
    private static final Duration START_TIMEOUT = Duration.ofSeconds(4);

    private static final Duration FLUSH_TIMEOUT = Duration.ofSeconds(2);
    private static final Duration USAGE_INTERVAL = Duration.ofMillis(50);
    private static final Duration RESET_ALL_TIMEOUT = Duration.ofMinutes(1);

    final HealthMonitor health;
    final UsageFlusher flusher;

    private final CounterBackend backend;
    private final DistributedSettings settings;
    private final BackendConnection connection;
    private final CounterCacheManager<CachedCounter> caches;
    private final Receipts receipts;
    private final CachedDecider cached;
    private final BackendDecider remote;
    private final FallbackDecider fallback;
    private final LateReplies lateReplies;
    private final LeaseKeeper leases;
    private final SharedDirectives directives;
    private final List<BackgroundThread> threads = new ArrayList<>();

    public DistributedStore(CounterBackend backend, DistributedSettings settings, TimeSource time, long maxSize) {
        this(backend, settings, time, maxSize, Scheduler.system());
    }

    DistributedStore(
            CounterBackend backend, DistributedSettings settings, TimeSource time, long maxSize, Scheduler scheduler) {
        this.backend = backend;
        this.settings = settings;
        BackendConnection connection =
                new BackendConnection(backend, settings.timeout(), settings.minInstances(), time, scheduler);
        this.connection = connection;
        caches = new CounterCacheManager<>(() -> connection.now(0), maxSize, CachedCounter::new);
        FlushQueue queue = new FlushQueue(connection, maxSize);
        CounterUpdater updater = new CounterUpdater(connection, queue);
        RefundSender refunds = new RefundSender(caches, connection, updater);
        receipts = new Receipts(caches, connection, refunds, this::chargeExtra);
        cached = new CachedDecider(caches, connection, queue, receipts);
        leases = new LeaseKeeper(connection, time);
        remote = new BackendDecider(caches, connection, updater, receipts, leases);
        fallback = new FallbackDecider(caches, connection, queue, receipts, leases);
        lateReplies = new LateReplies(caches, connection, queue, receipts, refunds);
        flusher = new UsageFlusher(caches, connection, updater, queue, refunds);
        directives = new SharedDirectives(
                new DirectiveTable(() -> connection.now(0)),
                backend.directives(),
                connection.name.text(),
                () -> connection.breaker.isDown(0));
        health = new HealthMonitor(connection, directives, this::shardRecovered);
    }

    private void shardRecovered() {
        flusher.shardRecovered();
        leases.shardRecovered();
    }

    @Override
    public CompletableFuture<List<Outcome>> execute(Operation operation, List<CounterRequest> requests) {
        if (operation == Operation.RESET) {
            return reset(requests.get(0), connection.deadline());
        }
        CompletableFuture<List<Outcome>> joined =
                operation == Operation.ACQUIRE && requests.size() == 1 ? remote.tryJoin(requests.get(0)) : null;
        if (joined != null) {
            return joined;
        }
        Optional<List<Outcome>> fromCache =
                operation == Operation.ACQUIRE ? cached.tryAcquire(requests) : Optional.empty();
        return fromCache.isPresent()
                ? completedFuture(fromCache.get())
                : decideInBackend(operation, requests, connection.deadline());
    }

    @Override
    public Outcome acquire(Limit limit, String key, long cost) {
        CounterRequest request = new CounterRequest(limit, key, cost);
        CompletableFuture<List<Outcome>> joined = remote.tryJoin(request);
        if (joined != null) {
            return Futures.await(joined).get(0);
        }
        Optional<Outcome> fromCache = cached.tryAcquire(request);
        return fromCache.isPresent()
                ? fromCache.get()
                : Futures.await(decideInBackend(Operation.ACQUIRE, List.of(request), connection.deadline()))
                        .get(0);
    }

    /** An extra cost that is within the tolerance needs no call of its own. */
    private CompletableFuture<?> chargeExtra(CounterRequest extra) {
        boolean tolerated = cached.tryAcquire(extra).filter(Outcome::fits).isPresent();
        return tolerated
                ? completedFuture(null)
                : decideInBackend(Operation.CHARGE, List.of(extra), connection.deadline());
    }

    private CompletableFuture<List<Outcome>> decideInBackend(
            Operation operation, List<CounterRequest> requests, long deadline) {
        Collection<List<CounterRequest>> parts = splitIntoCommands(requests);
        if (parts.size() > 1) {
            return decideInParts(operation, requests, parts, deadline);
        }
        int shard = shardOf(requests.get(0));
        if (connection.breaker.isDown(shard)) {
            return fallback.decide(shard, operation, requests, false);
        }
        return remote.decide(
                shard,
                operation,
                requests,
                deadline,
                thrown -> thrown instanceof BackendFailure failure
                        ? lateReplies.reconcile(
                                failure,
                                operation,
                                requests,
                                () -> fallback.decide(shard, operation, requests, failure.isOverload()))
                        : decideOneByOne(operation, requests, deadline));
    }

    private CompletableFuture<List<Outcome>> decideOneByOne(
            Operation operation, List<CounterRequest> requests, long deadline) {
        List<List<CounterRequest>> parts = requests.stream().map(List::of).toList();
        return parts.size() == 1
                ? decideInBackend(operation, requests, deadline)
                : decideInParts(operation, requests, parts, deadline);
    }

    /** Each call gets an equal share of the time that is left, so a shard that hangs leaves time for the others. */
    private CompletableFuture<List<Outcome>> decideInParts(
            Operation operation, List<CounterRequest> requests, Collection<List<CounterRequest>> parts, long deadline) {
        MultiPartDecision.PartDecider decider =
                (step, part, callsLeft) -> decideInBackend(step, part, connection.firstPartOf(deadline, callsLeft));
        return new MultiPartDecision(decider, requests, parts).run(operation);
    }

    private Collection<List<CounterRequest>> splitIntoCommands(List<CounterRequest> requests) {
        if (requests.size() == 1 || connection.shards() == 1) {
            return List.of(requests);
        }
        Map<Object, List<CounterRequest>> parts = new LinkedHashMap<>();
        for (CounterRequest request : requests) {
            int shard = shardOf(request);
            parts.computeIfAbsent(connection.takesOneKeyOnly(shard) ? request : shard, first -> new ArrayList<>())
                    .add(request);
        }
        return parts.values();
    }

    private int shardOf(CounterRequest request) {
        return connection.shards() == 1 ? 0 : connection.shardOf(caches.entry(request.limit(), request.key()).key);
    }

    /** A reset has no fallback, since it must reach all instances. */
    private CompletableFuture<List<Outcome>> reset(CounterRequest request, long deadline) {
        int shard = shardOf(request);
        if (connection.breaker.isDown(shard)) {
            return failedFuture(connection.name.outOfReach());
        }
        caches.reset(request.limit(), request.key()); // first, or its pending usage could be reported after the reset
        return remote.decide(
                shard,
                Operation.RESET,
                List.of(request),
                deadline,
                failure -> failure instanceof SplitRequiredException
                        ? reset(request, deadline)
                        : failedFuture(connection.name.outOfReach()));
    }

    @Override
    public @Nullable Outcome knownRefusal(CounterRequest request) {
        return cached.rememberedRefusal(request);
    }

    @Override
    public Outcome lastKnown(CounterRequest request) {
        return cached.peekIfFresh(request);
    }

    @Override
    public long knownWait(CounterRequest request) {
        return cached.leastWait(request);
    }

    @Override
    public String name() {
        return connection.name.id();
    }

    @Override
    public void register(Policy policy) {
        backend.checkPolicy(policy);
        caches.register(limitOf(policy));
    }

    @Override
    public void unregister(String policy) {
        caches.unregister(policy);
    }

    @Override
    public Limit limitOf(Policy policy) {
        double tolerance = policy.tolerance().orElse(settings.tolerance());
        return caches.open(Limit.of(policy, tolerance, policy.onFailure().orElse(settings.onFailure())));
    }

    @Override
    public CompletableFuture<Optional<OwnLimit>> recordedLimit(Limit limit, String key) {
        return send(Operation.PEEK, new CounterRequest(limit, key, 0))
                .thenApply(reply -> Optional.ofNullable(reply.results().get(0).recorded()))
                .exceptionally(failure -> Optional.empty());
    }

    @Override
    public CompletableFuture<Outcome> executeExactly(Operation operation, CounterRequest request) {
        return send(operation, request)
                .exceptionallyCompose(failure -> failedFuture(connection.name.outOfReach()))
                .thenApply(reply -> reply.outcome(0, operation, request, receipts.ofBackendCharge));
    }

    private CompletableFuture<Reply> send(Operation operation, CounterRequest request) {
        HashedKey hashed = HashedKey.of(request.key());
        Command command = new Command(operation, List.of(new Command.Step(request, hashed, List.of())));
        return connection.send(connection.shardOf(hashed), command, connection.deadline());
    }

    @Override
    public @Nullable Outcome writtenBack(CounterRequest request) {
        return cached.peekIfWrittenBack(request);
    }

    @Override
    public Directives directives() {
        return directives;
    }

    @Override
    public @Nullable UsageRecords usage() {
        return backend.usage();
    }

    @Override
    public boolean isEstimating() {
        return !IntStream.range(0, connection.shards()).allMatch(connection.breaker::isSettled);
    }

    @Override
    public void resetAll() {
        if (connection.breaker.isAnyDown()) {
            throw connection.name.outOfReach();
        }
        caches.clear();
        if (!succeeds(backend.resetAll(), RESET_ALL_TIMEOUT)) {
            throw connection.name.outOfReach();
        }
    }

    @Override
    public StoreStatus status() {
        return new StoreStatus(
                name(),
                connection.breaker.isAnyDown(),
                connection.instances.count(),
                caches.keys(),
                caches.evictions());
    }

    /** Connects if the backend is there, and starts the background work either way. */
    public synchronized void start() {
        if (isRunning()) {
            return;
        }
        backend.renewIdentity();
        leases.renewIdentity();
        leases.resumeAll();
        if (succeeds(connection.connect(), START_TIMEOUT)) {
            succeeds(
                    health.probe(0)
                            .thenCompose(probed -> connection.heartbeat())
                            .thenCompose(counted -> directives.sync())
                            .thenCompose(synced -> leases.startRound())
                            .thenCompose(renewed -> backend.checkServer()),
                    START_TIMEOUT);
        }
        health.checkData();
        BackgroundThread sync = new BackgroundThread("rate-limit-sync");
        sync.every(HealthMonitor.CHECK_INTERVAL, health::check);
        sync.every(HealthMonitor.CHECK_INTERVAL, this::renewLeases);
        sync.every(settings.syncInterval(), flusher::startRound);
        sync.every(SharedDirectives.SYNC_INTERVAL, this::syncDirectives);
        Optional.ofNullable(usage()).ifPresent(records -> sync.every(USAGE_INTERVAL, () -> writeUsage(records)));
        BackgroundThread sweeper = new BackgroundThread("rate-limit-sweeper");
        sweeper.every(CounterCacheManager.SWEEP_INTERVAL, caches::sweep);
        sweeper.every(CounterCacheManager.SWEEP_INTERVAL, directives::sweep);
        Collections.addAll(threads, sync, sweeper);
    }

    private void writeUsage(UsageRecords records) {
        if (!connection.breaker.isDown(0)) {
            records.writeSoon();
        }
    }

    private void renewLeases() {
        var unused = leases.startRound();
    }

    private void syncDirectives() {
        if (!connection.breaker.isDown(0)) {
            var unused = directives.sync();
        }
    }

    public synchronized boolean isRunning() {
        return !threads.isEmpty();
    }

    /** Lets the calls in flight end, frees the concurrency slots, reports the pending usage and disconnects. It can be started again. */
    @Override
    public synchronized void close() {
        if (!isRunning()) {
            return;
        }
        threads.forEach(BackgroundThread::close);
        threads.clear();
        connection.awaitCalls(Collections.min(List.of(settings.timeout(), FLUSH_TIMEOUT)));
        succeeds(CompletableFuture.allOf(settlementsInFlight(), leases.releaseAll()), FLUSH_TIMEOUT);
        if (succeeds(CompletableFuture.allOf(flusher.flushAll(), directives.sendUnsent()), FLUSH_TIMEOUT)
                && !connection.breaker.isDown(0)) {
            succeeds(backend.leave(), settings.timeout());
        }
        flusher.warnOfUnreportedUsage();
        Optional.ofNullable(usage()).ifPresent(UsageRecords::writeLast);
        connection.disconnect();
    }

    private CompletableFuture<?> settlementsInFlight() {
        List<CompletableFuture<?>> inFlight = new ArrayList<>();
        caches.entries()
                .forEach(counter -> counter.ifCached(
                        () -> Optional.ofNullable(counter.settlementsInFlight()).ifPresent(inFlight::add)));
        return Futures.allOf(inFlight);
    }

    private boolean succeeds(CompletableFuture<?> work, Duration timeout) {
        try {
            work.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } catch (ExecutionException | TimeoutException failure) {
            LOG.log(Level.DEBUG, () -> "A call to " + connection.name + " failed", failure);
            return false;
        }
    }
}
