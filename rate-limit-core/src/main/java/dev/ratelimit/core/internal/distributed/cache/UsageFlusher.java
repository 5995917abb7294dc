package dev.ratelimit.core.internal.distributed.cache;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.joining;

import dev.ratelimit.core.internal.backend.Adjustment;
import dev.ratelimit.core.internal.backend.Command;
import dev.ratelimit.core.internal.distributed.health.BackendConnection;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.Futures;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Writes back the usage that this instance has admitted by itself, within the tolerance or during an outage.
 *
 * <p>Each charge reaches the backend exactly once. It is not lost, because a report stays with its counter until a reply
 * acknowledges it, and goes out again with every command about that counter. It is not counted twice, because the backend
 * remembers the sequence number of the last report that it applied for each instance and counter, and skips those up to
 * it. Skipping is safe because a command always carries all of a counter's unacknowledged reports, in order.
 */
public final class UsageFlusher {

    private static final System.Logger LOG = System.getLogger(UsageFlusher.class.getName());

    private static final int COUNTERS_PER_COMMAND = 128;
    private static final int ARCHIVED_PER_ROUND = 8192;

    private final CounterCacheManager<CachedCounter> caches;
    private final BackendConnection connection;
    private final CounterUpdater updater;
    private final FlushQueue queue;
    private final RefundSender refunds;
    private final AtomicBoolean shardRecovered = new AtomicBoolean();

    /** Counters from the archives, which only this list keeps alive until their usage is acknowledged. */
    private final List<CachedCounter> fromArchives = new ArrayList<>();

    private boolean archivesHaveMore;
    private CompletableFuture<?> round = completedFuture(null);

    public UsageFlusher(
            CounterCacheManager<CachedCounter> caches,
            BackendConnection connection,
            CounterUpdater updater,
            FlushQueue queue,
            RefundSender refunds) {
        this.caches = caches;
        this.connection = connection;
        this.updater = updater;
        this.queue = queue;
        this.refunds = refunds;
    }

    /** Has the next round look through all counters, since none was queued while its shard was down. */
    public void shardRecovered() {
        shardRecovered.set(true);
    }

    /** Starts to send the reports that are due, unless the last round is still running. */
    public void startRound() {
        startRound(queue.isHalfEmpty());
    }

    private synchronized void startRound(boolean mayPostpone) {
        if (shardRecovered.getAndSet(false)) {
            caches.entries().forEach(counter -> counter.ifCached(() -> queue.addIfNeeded(counter)));
            archivesHaveMore = true;
        }
        if (round.isDone()) {
            queueArchivedUsage();
            round = CompletableFuture.allOf(send(queue.size(), mayPostpone), refunds.resend());
        }
    }

    private void queueArchivedUsage() {
        fromArchives.removeIf(counter -> {
            counter.lock();
            try {
                queue.addIfNeeded(counter);
                return !counter.hasUsageToReport();
            } finally {
                counter.unlock();
            }
        });
        int room = ARCHIVED_PER_ROUND - fromArchives.size();
        if (archivesHaveMore && room > 0) {
            List<CachedCounter> taken = caches.takeUnreported(room, counter -> !connection.isDown(counter.key));
            taken.forEach(counter -> counter.ifCached(() -> {
                counter.detached = true;
                queue.addIfNeeded(counter);
            }));
            fromArchives.addAll(taken);
            archivesHaveMore = taken.size() >= room;
        }
    }

    /** Completes when all the usage that is pending now has been sent, whether it arrived or not. */
    public synchronized CompletableFuture<?> flushAll() {
        return round.thenCompose(earlier -> nextRound());
    }

    private synchronized CompletableFuture<?> nextRound() {
        startRound(false);
        return archivesHaveMore && !connection.breaker.isAnyDown() ? flushAll() : round;
    }

    /** For a shutdown, after which nothing is written back. */
    public synchronized void warnOfUnreportedUsage() {
        Map<String, Long> totals = new TreeMap<>();
        Consumer<CachedCounter> count =
                counter -> counter.ifCached(() -> counter.addUnacknowledgedTo(totals, connection.now(counter.key)));
        Stream.concat(caches.entries(), fromArchives.stream()).forEach(count);
        caches.forEachUnreported(count);
        if (!totals.isEmpty()) {
            String amounts = totals.entrySet().stream()
                    .map(total -> total.getValue() + " under '" + total.getKey() + "'")
                    .collect(joining(", "));
            LOG.log(
                    Level.WARNING,
                    "The rate limiter is stopping with usage that was not written back to {0}: {1}",
                    connection.name,
                    amounts);
        }
        if (refunds.unsent() > 0) {
            LOG.log(
                    Level.WARNING,
                    "The rate limiter is stopping with {0} refunds that have not reached {1}",
                    refunds.unsent(),
                    connection.name);
        }
    }

    /** Sends one batch at a time, so that requests never wait behind a long write-back. */
    private CompletableFuture<?> send(int counters, boolean mayPostpone) {
        int batchSize = COUNTERS_PER_COMMAND * Math.min(connection.shards(), 8);
        int left = counters;
        while (left > 0) {
            Map<Integer, ShardBatch> byShard = new HashMap<>();
            for (int room = batchSize; room > 0 && left > 0; left--) {
                room -= addIfDue(byShard, queue.remove(), mayPostpone) ? 1 : 0;
            }
            CompletableFuture<?> sent = sendBatch(byShard);
            if (!sent.isDone()) {
                int rest = left;
                return sent.thenCompose(done -> send(rest, mayPostpone));
            }
        }
        return completedFuture(null);
    }

    private CompletableFuture<?> sendBatch(Map<Integer, ShardBatch> byShard) {
        List<CompletableFuture<?>> sent = new ArrayList<>();
        byShard.forEach((shard, batch) -> {
            Command command = new Command(Operation.PEEK, batch.steps());
            sent.add(updater.send(shard, command, batch.counters(), connection.deadline())
                    .exceptionally(failure -> null));
        });
        return Futures.allOf(sent);
    }

    /** A counter whose report may wait, or cannot be sent just now, is queued for the next round. */
    private boolean addIfDue(Map<Integer, ShardBatch> byShard, CachedCounter counter, boolean mayPostpone) {
        if (!counter.lock()) {
            return false;
        }
        try {
            counter.queued = false;
            boolean waits =
                    mayPostpone && counter.mayPostponeReport(connection.now(counter.key), connection.instances.count());
            List<Adjustment> reports = waits ? List.of() : updater.reportsOf(counter);
            if (reports.isEmpty()) {
                queue.addIfNeeded(counter);
                return false;
            }
            ShardBatch batch = byShard.computeIfAbsent(
                    connection.shardOf(counter.key), none -> new ShardBatch(new ArrayList<>(), new ArrayList<>()));
            batch.steps().add(Command.Step.adjusting(counter.key, reports));
            batch.counters().add(counter);
            return true;
        } finally {
            counter.unlock();
        }
    }

    private record ShardBatch(List<Command.Step> steps, List<CachedCounter> counters) {}
}
