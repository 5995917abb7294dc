package dev.ratelimit.core;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.store.CounterRequest;
import dev.ratelimit.core.internal.store.LocalStore;
import dev.ratelimit.core.internal.store.Store;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The policies of an application and the store that counts for them. Thread-safe. */
public final class RateLimiters implements AutoCloseable {

    private final Store store;
    private final Map<String, AtomicReference<Binding>> bindings = new ConcurrentSkipListMap<>();
    private volatile @Nullable Consumer<Decision> listener;

    private RateLimiters(Store store) {
        this.store = store;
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
        AtomicReference<Binding> binding = bindings.get(policy);
        if (binding == null) {
            throw new IllegalArgumentException("There is no policy '" + policy + "'; there are " + bindings.keySet());
        }
        return new RateLimiter(this, binding, null);
    }

    /** Every policy, by name. */
    public List<Policy> policies() {
        return bindings.keySet().stream().map(name -> get(name).policy()).toList();
    }

    /**
     * Replaces or adds a policy, in this process. What clients have used still counts, unless the algorithm or the
     * period changes.
     */
    public synchronized void update(Policy policy) {
        Binding binding = Binding.of(policy, store.open(policy));
        bindings.computeIfAbsent(policy.name(), name -> new AtomicReference<>(binding))
                .set(binding);
    }

    /** As {@link #tryAcquireAll(List)}. */
    public List<Decision> tryAcquireAll(Claim... claims) {
        return tryAcquireAll(List.of(claims));
    }

    /**
     * Charges all claims or none. Never sleeps: an admitted caller must hold for the longest delay.
     *
     * @return a decision for each claim, in order. All are allowed or none is; {@link Decision#violated} tells which
     *     had no room. Claims on the same policy and key are added up and share a decision.
     */
    public List<Decision> tryAcquireAll(List<Claim> claims) {
        if (claims.size() == 1) {
            Claim only = claims.get(0);
            return List.of(acquire(only.binding, only.demand.limit(), only.demand.key(), only.demand.cost()));
        }
        List<CounterRequest> demands = new ArrayList<>(claims.size());
        int[] demandOfClaim = new int[claims.size()];
        for (int i = 0; i < claims.size(); i++) {
            demandOfClaim[i] = merge(claims.get(i).demand, demands);
        }
        List<Outcome> outcomes = decide(demands);
        boolean allowed = CounterRequest.admitted(demands, outcomes);
        Decision[] ofDemand = new Decision[demands.size()];
        Decision[] ofClaim = new Decision[claims.size()];
        for (int i = 0; i < ofClaim.length; i++) {
            int demand = demandOfClaim[i];
            if (ofDemand[demand] == null) {
                ofDemand[demand] = report(new Decision(claims.get(i).binding, outcomes.get(demand), allowed));
            }
            ofClaim[i] = ofDemand[demand];
        }
        return List.of(ofClaim);
    }

    private static int merge(CounterRequest demand, List<CounterRequest> demands) {
        for (int i = 0; i < demands.size(); i++) {
            if (demands.get(i).sharesCounterWith(demand)) {
                demands.set(i, demands.get(i).plus(demand.cost()));
                return i;
            }
        }
        demands.add(demand);
        return demands.size() - 1;
    }

    Decision acquire(Binding binding, Limit limit, String key, long cost) {
        Outcome outcome = binding.counters().acquire(limit, key, cost);
        return report(new Decision(binding, outcome, outcome.fits() || limit.shadow()));
    }

    /** Keeps from the store what counts nothing. */
    private List<Outcome> decide(List<CounterRequest> demands) {
        List<CounterRequest> counted = new ArrayList<>(demands);
        counted.removeIf(CounterRequest::isUnlimited);
        Iterator<Outcome> decided = (counted.isEmpty() ? List.<Outcome>of() : store.acquireAll(counted)).iterator();
        List<Outcome> outcomes = new ArrayList<>(demands.size());
        for (CounterRequest demand : demands) {
            outcomes.add(demand.isUnlimited() ? Outcome.UNLIMITED : decided.next());
        }
        return outcomes;
    }

    /** Forgets what every client has used, on Redis for all instances. For tests. */
    public void resetAll() {
        store.resetAll();
    }

    /** The state of the store. */
    public StoreStatus status() {
        return store.status();
    }

    /** Tells a listener of every decision on a request, on the caller's thread. */
    public synchronized void onDecision(Consumer<Decision> added) {
        Consumer<Decision> others = listener;
        listener = others == null ? added : others.andThen(added);
    }

    private Decision report(Decision decision) {
        Consumer<Decision> listeners = listener;
        if (listeners != null) {
            listeners.accept(decision);
        }
        return decision;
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

        /** The memory for counters, in bytes; a tenth of the heap unless set. */
        public Builder maxSize(long bytes) {
            if (bytes < 1) {
                throw new IllegalArgumentException("The memory for counters must be positive: " + bytes);
            }
            this.maxSize = bytes;
            return this;
        }

        /** Replaces the local store. The starter does this for Redis; the store interface is internal. */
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
