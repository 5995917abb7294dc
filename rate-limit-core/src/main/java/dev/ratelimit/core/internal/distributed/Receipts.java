package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.Algorithm;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.Receipt;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.support.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Makes the receipts of the distributed store. A refund that cannot reach Redis is lost, so it never admits too much. */
final class Receipts {

    /** The receipt of every charge that Redis made. */
    final Receipt ofBackendCharge = (limit, key, charge) -> refundInBackend(limit, key, charge, false);

    private final CounterCacheManager<CachedCounter> caches;
    private final BackendConnection connection;
    private final CounterUpdater updater;

    Receipts(CounterCacheManager<CachedCounter> caches, BackendConnection connection, CounterUpdater updater) {
        this.caches = caches;
        this.connection = connection;
        this.updater = updater;
    }

    /** The receipt of a charge that this instance made by itself. */
    Receipt ofLocalCharge(CachedCounter counter, PendingUsage chargedTo) {
        return (limit, key, charge) -> {
            if (!hasRefunds(limit)) {
                return completedFuture(null);
            }
            if (!counter.lock()) {
                return caches.stillHolds(counter, limit, charge.chargedAt())
                        ? refundInBackend(limit, key, charge, true)
                        : completedFuture(null);
            }
            boolean withdrawn =
                    counter.withdraw(chargedTo, limit, connection.now(connection.shardOf(counter.key)), charge);
            counter.unlock();
            return withdrawn ? completedFuture(null) : refundInBackend(limit, key, charge, true);
        };
    }

    /** The refund follows the counter's reports, since one of them may hold the charge. */
    private CompletableFuture<?> refundInBackend(Limit limit, String key, Outcome charge, boolean reported) {
        if (!hasRefunds(limit)) {
            return completedFuture(null);
        }
        return send(
                key,
                new Adjustment.Refund(limit, charge.charged(), charge.chargedAt(), reported),
                connection.deadline());
    }

    private CompletableFuture<Reply> send(String key, Adjustment.Refund refund, long deadline) {
        CachedCounter counter = caches.lock(refund.limit(), key);
        List<Adjustment> adjustments = new ArrayList<>(updater.reportsOf(counter));
        counter.unlock();
        adjustments.add(refund);
        return updater.send(
                        connection.shardOf(counter.key),
                        Command.adjusting(counter.key, adjustments),
                        List.of(counter),
                        deadline)
                .exceptionallyCompose(failure -> Futures.unwrap(failure) instanceof SplitRequiredException
                        ? send(key, refund, deadline)
                        : completedFuture(null));
    }

    static boolean hasRefunds(Limit limit) {
        return limit.algorithm() != Algorithm.LEAKY_BUCKET;
    }
}
