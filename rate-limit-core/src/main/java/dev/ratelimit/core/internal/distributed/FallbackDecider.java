package dev.ratelimit.core.internal.distributed;

import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.RateLimiterUnavailableException;
import dev.ratelimit.core.internal.algorithm.Charge;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.Receipt;
import dev.ratelimit.core.internal.store.CounterCacheManager;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.support.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Decides without Redis, as each policy's {@link OnFailure} says.
 *
 * <p>By default, each of N instances enforces its share of the limit. It does so by adding every charge N times to its
 * cached counter, as if all the others had admitted the same. For any algorithm, that leaves it 1/N of what remained and
 * 1/N of the rate. Only the first of the N copies has to fit, which rounds the share up. A concurrency
 * counter holds only this instance's calls, so it is simply decided under 1/N of the limit.
 */
final class FallbackDecider {

    private final CounterCacheManager<CachedCounter> caches;
    private final BackendConnection connection;

    private final FlushQueue queue;
    private final Receipts receipts;
    private final LeaseKeeper leases;

    FallbackDecider(
            CounterCacheManager<CachedCounter> caches,
            BackendConnection connection,
            FlushQueue queue,
            Receipts receipts,
            LeaseKeeper leases) {
        this.caches = caches;
        this.connection = connection;

        this.queue = queue;
        this.receipts = receipts;
        this.leases = leases;
    }

    /** The future is complete. It has failed with {@link RateLimiterUnavailableException} if a policy refuses without Redis. */
    CompletableFuture<List<Outcome>> decide(int shard, Operation operation, List<CounterRequest> requests) {
        return Futures.of(() -> {
            List<CachedCounter> counters = new ArrayList<>();
            List<Outcome> outcomes = caches.withLocked(requests, locked -> {
                counters.addAll(locked);
                return decideAllOrNone(operation, requests, locked, connection.now(shard));
            });
            for (int i = 0; i < requests.size(); i++) {
                if (requests.get(i).limit().isConcurrency() && outcomes.get(i).charged() > 0) {
                    outcomes.set(i, leases.startWithoutRedis(requests.get(i), counters.get(i), outcomes.get(i)));
                }
            }
            return outcomes;
        });
    }

    private List<Outcome> decideAllOrNone(
            Operation operation, List<CounterRequest> requests, List<CachedCounter> counters, long now) {
        if (operation == Operation.ACQUIRE) {
            List<Outcome> peeked = decide(Operation.PEEK, requests, counters, now);
            if (!CounterRequest.allAdmitted(requests, peeked)) {
                return peeked;
            }
        }
        return decide(operation, requests, counters, now);
    }

    private List<Outcome> decide(
            Operation operation, List<CounterRequest> requests, List<CachedCounter> counters, long now) {
        List<Outcome> outcomes = new ArrayList<>(requests.size());
        for (int i = 0; i < requests.size(); i++) {
            Limit limit = requests.get(i).limit();
            if (limit.onFailure() == OnFailure.LOCAL || operation == Operation.CHARGE) {
                long cost = requests.get(i).cost();
                outcomes.add(
                        limit.isConcurrency()
                                ? decideOnShareOfSlots(operation, limit, cost, counters.get(i), now)
                                : decideOnShare(operation, limit, cost, counters.get(i), now));
                queue.addIfNeeded(counters.get(i));
            } else if (limit.onFailure() == OnFailure.ALLOW || limit.shadow()) {
                outcomes.add(Outcome.UNLIMITED);
            } else {
                throw new RateLimiterUnavailableException();
            }
        }
        return outcomes;
    }

    /** A call whose cost is above the share may run alone, or it would never pass. */
    private Outcome decideOnShareOfSlots(Operation operation, Limit limit, long cost, CachedCounter locked, long now) {
        int instances = connection.instances.count();
        long slots = Math.max((limit.capacity() + instances - 1) / instances, Math.min(cost, limit.capacity()));
        Limit share = limit.withRate(slots, slots);
        locked.usedFallback |= operation != Operation.PEEK;
        return switch (operation) {
            case ACQUIRE -> locked.state.acquire(share, now, cost, receipts.ofBackendCharge);
            case CHARGE -> locked.state.charge(share, now, cost, receipts.ofBackendCharge);
            default -> locked.state.peek(share, now, cost);
        };
    }

    private Outcome decideOnShare(Operation operation, Limit limit, long cost, CachedCounter locked, long now) {
        long scale = Math.min(connection.instances.count(), Math.max(limit.count(), limit.capacity()));
        Outcome before = locked.noted(locked.state.peek(limit, now, roomNeeded(limit, cost, scale, locked)));
        boolean charges = operation == Operation.CHARGE || (operation == Operation.ACQUIRE && before.fits());
        if (!charges || cost == 0) {
            return outcome(
                    before.fits() || charges,
                    before.delay(),
                    before,
                    scale,
                    0,
                    Charge.Position.first(0),
                    charges ? receipts.ofBackendCharge : null);
        }
        locked.usedFallback = true;
        PendingUsage pending = locked.pendingUsage(limit);
        addCopies(locked, limit, now, pending.total(), scale - pending.scale); // usage admitted within the tolerance
        pending.scale = scale;
        addCopies(locked, limit, now, cost, scale);
        Outcome after = locked.state.peek(
                limit, now, roomNeeded(limit, operation == Operation.CHARGE ? 1 : cost, scale, locked));
        pending.add(after.chargedAt(), cost, locked.state);
        return outcome(
                true,
                before.delay(),
                after,
                scale,
                cost,
                locked.state.positionOfLast(cost * scale),
                receipts.ofLocalCharge(locked, pending));
    }

    private static void addCopies(CachedCounter locked, Limit limit, long now, long cost, long copies) {
        if (copies > 0) {
            locked.state.add(limit, now, Math.min(cost, limit.maxUsage() / copies + 1) * copies);
        }
    }

    /** An untouched share admits one request of any cost that fits the whole limit, or large requests would never pass. */
    private static long roomNeeded(Limit limit, long cost, long scale, CachedCounter locked) {
        return !locked.usedFallback || cost > limit.capacity() || cost == 0
                ? cost
                : Math.min(limit.capacity(), (cost - 1) * scale + 1);
    }

    private static Outcome outcome(
            boolean fits,
            long delay,
            Outcome whole,
            long scale,
            long charged,
            Charge.Position position,
            @Nullable Receipt receipt) {
        long remaining = (whole.remaining() + scale - 1) / scale;
        return new Outcome(
                fits,
                remaining,
                whole.retryAfter(),
                whole.resetAfter(),
                delay,
                whole.now(),
                whole.chargedAt(),
                charged,
                position.used(),
                position.credit(),
                position.refunded(),
                receipt);
    }
}
