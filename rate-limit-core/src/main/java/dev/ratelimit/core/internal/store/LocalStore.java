package dev.ratelimit.core.internal.store;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.Policy;
import dev.ratelimit.core.StoreStatus;
import dev.ratelimit.core.StoreType;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.OwnLimit;
import dev.ratelimit.core.internal.algorithm.Receipt;
import dev.ratelimit.core.internal.directive.DirectiveTable;
import dev.ratelimit.core.internal.directive.Directives;
import dev.ratelimit.core.internal.directive.LocalDirectives;
import dev.ratelimit.core.internal.support.BackgroundThread;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Keeps the counters in this process. Every future that it returns is already complete. */
public final class LocalStore implements Store {

    private final TimeSource time;
    private final CounterCacheManager<LocalEntry> caches;
    private final Directives directives;
    private final BackgroundThread sweeper = new BackgroundThread("rate-limit-sweeper");
    private final AtomicBoolean sweeping = new AtomicBoolean();

    public LocalStore(TimeSource time, long maxSize) {
        this.time = time;
        directives = new LocalDirectives(new DirectiveTable(time));
        caches = new CounterCacheManager<>(time, maxSize, (key, limit, state, unreported) -> new LocalEntry(state));
    }

    @Override
    public String name() {
        return StoreType.LOCAL.toString();
    }

    @Override
    public void register(Policy policy) {
        if (sweeping.compareAndSet(false, true)) {
            sweeper.every(CounterCacheManager.SWEEP_INTERVAL, this::sweep);
        }
        caches.register(limitOf(policy));
    }

    @Override
    public void unregister(String policy) {
        caches.unregister(policy);
    }

    @Override
    public Limit limitOf(Policy policy) {
        return caches.open(Limit.of(policy));
    }

    @Override
    public Outcome acquire(Limit limit, String key, long cost) {
        return requireNonNull(acquireBefore(Long.MAX_VALUE, null, limit, key, cost));
    }

    /** Looks for the key's entry ahead of {@link #acquireBefore}. Any limit of the policy will do, and no entry is made. */
    public @Nullable CounterEntry find(Limit limit, String key) {
        return caches.find(limit, key);
    }

    /**
     * As {@link #acquire}, for a limit that holds only until a time. It spares the caller reading the clock, which costs as
     * much as deciding. Returns null, with nothing charged, if the time has come.
     */
    public @Nullable Outcome acquireBefore(long end, @Nullable CounterEntry found, Limit limit, String key, long cost) {
        LocalEntry entry = found != null ? (LocalEntry) found : caches.entry(limit, key);
        long now = time.epochMicros(); // outside the lock, because reading the clock costs as much as deciding
        while (!entry.lock()) {
            entry = caches.entry(limit, key);
            now = time.epochMicros();
        }
        try {
            return now < end
                    ? entry.withSlots(limit, key, entry.noted(entry.state.acquire(limit, now, cost, entry)))
                    : null;
        } finally {
            caches.unlock(entry);
        }
    }

    @Override
    public CompletableFuture<List<Outcome>> execute(Operation operation, List<CounterRequest> requests) {
        CounterRequest first = requests.get(0);
        if (operation == Operation.ACQUIRE && requests.size() == 1) {
            return completedFuture(List.of(acquire(first.limit(), first.key(), first.cost())));
        }
        if (operation == Operation.RESET) {
            caches.reset(first.limit(), first.key());
        }
        return completedFuture(caches.withLocked(requests, entries -> decide(operation, requests, entries)));
    }

    private List<Outcome> decide(Operation operation, List<CounterRequest> requests, List<LocalEntry> entries) {
        long now = time.epochMicros();
        boolean acquires = operation == Operation.ACQUIRE;
        for (int i = 0; i < entries.size() && acquires; i++) {
            CounterRequest request = requests.get(i);
            acquires = request.limit().shadow() || entries.get(i).state.fits(request.limit(), now, request.cost());
        }
        List<Outcome> outcomes = new ArrayList<>(entries.size());
        for (int i = 0; i < entries.size(); i++) {
            CounterRequest request = requests.get(i);
            LocalEntry entry = entries.get(i);
            if (acquires) {
                outcomes.add(entry.withSlots(
                        request.limit(),
                        request.key(),
                        entry.state.acquire(request.limit(), now, request.cost(), entry)));
            } else if (operation == Operation.CHARGE) {
                outcomes.add(entry.withSlots(
                        request.limit(),
                        request.key(),
                        entry.state.charge(request.limit(), now, request.cost(), entry)));
            } else {
                outcomes.add(entry.noted(entry.state.peek(request.limit(), now, request.cost())));
            }
        }
        return outcomes;
    }

    @Override
    public Outcome lastKnown(CounterRequest request) {
        return execute(Operation.PEEK, List.of(request)).join().get(0);
    }

    @Override
    public CompletableFuture<Optional<OwnLimit>> recordedLimit(Limit limit, String key) {
        LocalEntry entry = caches.lock(limit, key);
        OwnLimit recorded = entry.state.recordedLimit();
        entry.unlock();
        return completedFuture(Optional.ofNullable(recorded));
    }

    void sweep() {
        caches.sweep();
        directives.table().sweep();
    }

    @Override
    public Directives directives() {
        return directives;
    }

    @Override
    public void resetAll() {
        caches.clear();
    }

    @Override
    public StoreStatus status() {
        return new StoreStatus(name(), false, 1, caches.keys(), caches.evictions());
    }

    @Override
    public void close() {
        sweeping.set(true); // so that a later policy does not start it
        sweeper.close();
    }

    /** An entry is the receipt for its own charges, so a reset, which retires the entry, also voids their refunds. */
    private final class LocalEntry extends CounterEntry implements Receipt {

        LocalEntry(CounterState state) {
            super(state);
        }

        /** The outcome, with a receipt that releases its slots if it has taken any. */
        @SuppressWarnings("FutureReturnValueIgnored") // it is already complete
        Outcome withSlots(Limit limit, String key, Outcome outcome) {
            return limit.isConcurrency() && outcome.charged() > 0
                    ? outcome.withReceipt(new SlotReceipt(() -> settle(limit, key, outcome, 0)))
                    : outcome;
        }

        @Override
        public CompletableFuture<?> settle(Limit limit, String key, Outcome outcome, long actualCost) {
            long extra = actualCost - outcome.charged();
            if (extra > 0) {
                return execute(Operation.CHARGE, List.of(new CounterRequest(limit, key, extra)));
            }
            LocalEntry entry = lock()
                    ? this
                    : caches.stillHolds(this, limit, outcome.chargedAt()) ? caches.lock(limit, key) : null;
            if (entry != null) {
                try {
                    entry.state.refund(limit, time.epochMicros(), outcome.charge(), -extra);
                } finally {
                    caches.unlock(entry);
                }
            }
            return completedFuture(null);
        }
    }
}
