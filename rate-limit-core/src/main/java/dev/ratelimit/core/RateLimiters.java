package dev.ratelimit.core;

import dev.ratelimit.core.internal.store.LocalStore;
import dev.ratelimit.core.internal.store.Operation;
import dev.ratelimit.core.internal.store.Store;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** The policies of an application and the store that counts for them. Thread-safe. */
public final class RateLimiters implements AutoCloseable {

    private final Store store;
    private final ClaimProcessor processor;
    private final Map<String, AtomicReference<PolicyLimits>> policies = new ConcurrentSkipListMap<>();

    private RateLimiters(Store store) {
        this.store = store;
        processor = new ClaimProcessor(store);
    }

    /** Starts a set of limiters, on the local store unless told otherwise. */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * The limiter of a policy. Keep it, rather than looking it up for each request.
     *
     * @throws IllegalArgumentException if there is no such policy
     */
    public RateLimiter get(String policy) {
        AtomicReference<PolicyLimits> limits = policies.get(policy);
        if (limits == null) {
            throw new IllegalArgumentException("There is no policy '" + policy + "'; there are " + policies.keySet());
        }
        return new RateLimiter(processor, limits, null);
    }

    /** Every policy, sorted by name. */
    public List<Policy> policies() {
        return policies.keySet().stream().map(name -> get(name).policy()).toList();
    }

    /**
     * Replaces or adds a policy, in this process. What clients have used still counts, unless the algorithm or the
     * period changes.
     */
    public synchronized void update(Policy policy) {
        store.register(policy);
        PolicyLimits limits = PolicyLimits.of(policy, store);
        policies.computeIfAbsent(policy.name(), name -> new AtomicReference<>(limits))
                .set(limits);
    }

    /** As {@link #tryAcquireAll(List)}. */
    public List<Decision> tryAcquireAll(Claim... claims) {
        return tryAcquireAll(List.of(claims));
    }

    /**
     * Charges all the claims if they all fit, and otherwise none. It never sleeps, so you must wait for the longest
     * {@link Decision#delay} before you go ahead.
     *
     * @return a decision for each claim, in order. All are allowed or none is; {@link Decision#violated} tells which
     *     had no room. Claims on the same policy and key are added up and share a decision. If they come from
     *     different plans, the sum must fit under each.
     */
    public List<Decision> tryAcquireAll(List<Claim> claims) {
        checkOwn(claims);
        if (claims.size() == 1) {
            Claim only = claims.get(0);
            return List.of(processor.acquire(
                    only.limits.policy(), only.request.limit(), only.request.key(), only.request.cost()));
        }
        return processor.execute(Operation.ACQUIRE, claims);
    }

    /** As {@link #tryAcquireAllAsync(List)}. */
    public CompletableFuture<List<Decision>> tryAcquireAllAsync(Claim... claims) {
        return tryAcquireAllAsync(List.of(claims));
    }

    /**
     * As {@link #tryAcquireAll(List)}, but the calling thread does not wait for Redis. Cancelling the future before it
     * completes refunds the charges.
     */
    public CompletableFuture<List<Decision>> tryAcquireAllAsync(List<Claim> claims) {
        checkOwn(claims);
        return processor.acquireAsync(claims, (decisions, result) -> result.complete(decisions));
    }

    private void checkOwn(List<Claim> claims) {
        for (Claim claim : claims) {
            if (claim.limits.store() != store) {
                throw new IllegalArgumentException(
                        "A claim on policy '" + claim.limits.policy().name() + "' comes from another RateLimiters");
            }
        }
    }

    /** Forgets what every client has used. On Redis, that holds for all instances. This is meant for tests. */
    public void resetAll() {
        store.resetAll();
    }

    /** The state of the store. */
    public StoreStatus status() {
        return store.status();
    }

    /**
     * Tells a listener of every decision on a request. It runs on the caller's thread or, for an asynchronous call, on the
     * thread that completes the future.
     */
    public void onDecision(Consumer<Decision> listener) {
        processor.addListener(listener);
    }

    /** Stops the store's background work. */
    @Override
    public void close() {
        store.close();
    }

    /** Collects policies and chooses the store. */
    public static final class Builder {

        private final Map<String, Policy> policies = new LinkedHashMap<>();
        private TimeSource timeSource = TimeSource.system();
        private long maxSize = Runtime.getRuntime().maxMemory() / 10;
        private Store.Factory store = LocalStore::new;

        private Builder() {}

        /** Adds a policy, whose name must be new. */
        public Builder policy(Policy policy) {
            if (policies.putIfAbsent(policy.name(), policy) != null) {
                throw new IllegalArgumentException("There are two policies named '" + policy.name() + "'");
            }
            return this;
        }

        /** Replaces the system's clock. */
        public Builder timeSource(TimeSource timeSource) {
            this.timeSource = timeSource;
            return this;
        }

        /** The memory for counters, in bytes. The default is a tenth of the heap. */
        public Builder maxSize(long bytes) {
            if (bytes < 1) {
                throw new IllegalArgumentException("The memory for counters must be positive: " + bytes);
            }
            this.maxSize = bytes;
            return this;
        }

        /** Replaces the local store. This is for the starter, which uses it for Redis. The store interface is not API. */
        public Builder store(Store.Factory store) {
            this.store = store;
            return this;
        }

        /** Builds the limiters, which must be closed after use. */
        public RateLimiters build() {
            RateLimiters limiters = new RateLimiters(store.create(timeSource, maxSize));
            policies.values().forEach(limiters::update);
            return limiters;
        }
    }
}
