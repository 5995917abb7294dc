package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.OwnLimit;
import dev.ratelimit.core.internal.directive.Directives;
import dev.ratelimit.core.internal.support.Futures;
import dev.ratelimit.core.internal.usage.UsageRecords;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Keeps the counters of some policies, or of all. */
public interface Store extends AutoCloseable {

    /** Its name in the configuration, such as {@code jdbc}. */
    String name();

    /** Prepares for a new or changed policy. */
    void register(Policy policy);

    /** Frees what this process holds for a policy that is gone. */
    default void unregister(String policy) {}

    /** The limit of a policy, or of one of its plans, as this store applies it. */
    Limit limitOf(Policy policy);

    /**
     * Runs an operation on one or more different counters, without blocking.
     *
     * @return an outcome for each request, in order. The future completes within a bounded time, and possibly on a
     *     thread that must not block.
     */
    CompletableFuture<List<Outcome>> execute(Operation operation, List<CounterRequest> requests);

    /** Acquires from one counter and waits for the outcome. A store can override this to spare the commonest call its lists. */
    default Outcome acquire(Limit limit, String key, long cost) {
        return Futures.await(execute(Operation.ACQUIRE, List.of(new CounterRequest(limit, key, cost))))
                .get(0);
    }

    /** The refusal that an acquire is known to get without a call to a backend, if there is one. Nothing is charged. */
    default @Nullable Outcome knownRefusal(CounterRequest request) {
        Outcome known = lastKnown(request);
        return known.fits() ? null : known;
    }

    /** As a peek, but from what this process knows. It is {@link Outcome#UNLIMITED} if that is nothing, or is out of date. */
    Outcome lastKnown(CounterRequest request);

    /** The microseconds that a request has to wait at least, by the last usage that this process has seen, however old. */
    default long knownWait(CounterRequest request) {
        return lastKnown(request).retryAfter();
    }

    /** Runs an operation in the backend, with no cached counter and no fallback. The future fails if it cannot be reached. */
    default CompletableFuture<Outcome> executeExactly(Operation operation, CounterRequest request) {
        return execute(operation, List.of(request)).thenApply(outcomes -> outcomes.get(0));
    }

    /**
     * As a peek, but at what the backend last showed. It is null while some of this instance's usage is on its way there, and
     * an estimate if the backend has shown nothing since the fallback decided.
     */
    default @Nullable Outcome writtenBack(CounterRequest request) {
        return lastKnown(request);
    }

    /** The key's own limit when its counter was last charged. The future never fails, and is empty if that cannot be told. */
    default CompletableFuture<Optional<OwnLimit>> recordedLimit(Limit limit, String key) {
        return CompletableFuture.completedFuture(Optional.empty());
    }

    /** The overrides and blocks of the instances that share this store. */
    Directives directives();

    /** Null if this store keeps no usage records. */
    default @Nullable UsageRecords usage() {
        return null;
    }

    /** Whether decisions may now rest on an estimate of the usage, as they do during an outage and just after it. */
    default boolean isEstimating() {
        return false;
    }

    void resetAll();

    StoreStatus status();

    @Override
    void close();

    /** Makes a store, given this process's clock and the bytes of memory that it may use. */
    @FunctionalInterface
    interface Factory {
        Store create(TimeSource time, long maxSize);
    }
}
