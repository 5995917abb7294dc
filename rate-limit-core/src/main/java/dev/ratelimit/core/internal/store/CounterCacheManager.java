package dev.ratelimit.core.internal.store;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.support.KeyDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The counters of all policies in this process, within a bounded memory. Finding a client's entry takes no lock. Adding,
 * evicting and removing entries take one lock for all policies, which is held for a few microseconds at a time.
 */
public final class CounterCacheManager<E extends CounterEntry> {

    public static final Duration SWEEP_INTERVAL = Duration.ofSeconds(5);

    /** Keys of this length or more are kept as digests of this length, so no key can pose as another's digest. */
    private static final int DIGEST_LENGTH = 64;

    private static final Comparator<CounterRequest> LOCK_ORDER = Comparator.comparingInt((CounterRequest request) ->
                    ((CounterCache<?>) requireNonNull(request.limit().counters())).number)
            .thenComparing(CounterRequest::key);

    /** Each cache lives for as long as a limit refers to it. */
    private final Cache<List<?>, CounterCache<E>> opened =
            Caffeine.newBuilder().weakValues().executor(Runnable::run).build();

    /** Those that hold counters. */
    private final List<CounterCache<E>> caches = new CopyOnWriteArrayList<>();

    private final ReentrantLock lock = new ReentrantLock();
    private final TimeSource time;
    private final CounterEntry.Factory<E> factory;
    private final MemoryBudget budget;
    private final Evictor<E> evictor;

    public CounterCacheManager(TimeSource time, long maxSize, CounterEntry.Factory<E> factory) {
        this.time = time;
        this.factory = factory;
        budget = new MemoryBudget(maxSize);
        evictor = new Evictor<>(caches, budget);
    }

    /** Returns the limit with the handle of its counters, which every later call needs. */
    public Limit open(Limit limit) {
        return limit.withCounters(opened.get(
                List.of(limit.policy(), limit.algorithm(), limit.period()),
                same -> new CounterCache<>(limit, budget, factory)));
    }

    /** Makes this its policy's own limit. If the algorithm or the period has changed, the old counters are dropped. */
    public void register(Limit base) {
        cacheOf(base).base = base;
        drop(other -> other.policy().equals(base.policy()) && !other.countsLike(base));
    }

    /** Drops the counters of a policy. */
    public void unregister(String policy) {
        drop(base -> base.policy().equals(policy));
    }

    private void drop(Predicate<Limit> unwanted) {
        for (CounterCache<E> cache : caches) {
            if (unwanted.test(cache.base)) {
                clear(cache);
                releaseIfEmpty(cache);
            }
        }
    }

    private void releaseIfEmpty(CounterCache<E> cache) {
        locked(() -> {
            if (cache.release()) {
                caches.remove(cache);
            }
        });
    }

    /** The key's entry, which is made if need be. It may be retired before the caller locks it. */
    public E entry(Limit limit, String key) {
        String shortKey = shorten(key);
        E entry = cacheOf(limit).entries().get(shortKey);
        return entry != null ? entry : load(limit, shortKey, key);
    }

    /** The key's entry, if it has one that can be found without a digest. It too may be retired. */
    public @Nullable E find(Limit limit, String key) {
        return key.length() < DIGEST_LENGTH ? cacheOf(limit).entries().get(key) : null;
    }

    private static String shorten(String key) {
        return key.length() < DIGEST_LENGTH ? key : HexFormat.of().formatHex(KeyDigest.of(key));
    }

    private E load(Limit limit, String shortKey, String key) {
        lock.lock();
        try {
            evictor.makeRoom(time);
            CounterCache<E> cache = cacheOf(limit);
            if (!cache.inUse) {
                cache.inUse = true;
                caches.add(cache);
            }
            E entry = cache.entries().get(shortKey);
            return entry != null ? entry : cache.load(shortKey, key, limit);
        } finally {
            lock.unlock();
        }
    }

    @SuppressWarnings("unchecked") // the handle comes from open
    private CounterCache<E> cacheOf(Limit limit) {
        return (CounterCache<E>) requireNonNull(limit.counters());
    }

    /** The key's entry, locked. */
    public E lock(Limit limit, String key) {
        while (true) {
            E entry = entry(limit, key);
            if (entry.lock()) {
                return entry;
            }
        }
    }

    /** Unlocks an entry whose size may have changed. */
    public void unlock(E entry) {
        int growth = entry.bytes() - entry.accountedBytes;
        if (growth == 0) {
            entry.unlock();
            return;
        }
        entry.accountedBytes += growth;
        entry.unlock();
        locked(() -> {
            budget.cachedBytes += growth;
            evictor.makeRoom(time);
        });
    }

    /** Runs an action with the entries of all the requests locked. It gets them in the order of the requests. */
    public <T> T withLocked(List<CounterRequest> requests, Function<List<E>, T> action) {
        if (requests.size() == 1) {
            E entry = lock(requests.get(0).limit(), requests.get(0).key());
            try {
                return action.apply(List.of(entry));
            } finally {
                unlock(entry);
            }
        }
        Integer[] order = new Integer[requests.size()];
        Arrays.setAll(order, i -> i);
        Arrays.sort(order, Comparator.comparing(requests::get, LOCK_ORDER));
        @SuppressWarnings("unchecked") // the array is seen only through the list
        List<E> entries = Arrays.asList((E[]) new CounterEntry[order.length]);
        try {
            for (int i : order) {
                entries.set(i, lock(requests.get(i).limit(), requests.get(i).key()));
            }
            return action.apply(entries);
        } finally {
            for (E entry : entries) {
                if (entry != null) {
                    unlock(entry);
                }
            }
        }
    }

    public void reset(Limit limit, String key) {
        cacheOf(limit).resetAt = time.epochMicros();
        String shortKey = shorten(key);
        E entry = lock(limit, key);
        locked(() -> cacheOf(limit).remove(shortKey, entry, false));
    }

    /**
     * Whether a charge on a retired entry can still be refunded through its key. The archive does not know which keys were
     * reset, so any reset in the policy since the charge counts.
     */
    public boolean stillHolds(E retired, Limit limit, long chargedAt) {
        return retired.archived && cacheOf(limit).resetAt < chargedAt;
    }

    public void clear() {
        caches.forEach(this::clear);
    }

    private void clear(CounterCache<E> cache) {
        cache.resetAt = time.epochMicros();
        cache.entries().forEach((shortKey, entry) -> {
            if (entry.lock()) {
                locked(() -> cache.remove(shortKey, entry, false));
            }
        });
        locked(cache.archive::clear);
    }

    /** Drops the counters that are replenished, since they equal no counter. */
    public void sweep() {
        long now = time.epochMicros();
        caches.forEach(cache -> {
            cache.entries().forEach((shortKey, entry) -> sweep(cache, shortKey, entry, now));
            forEachPage(cache.archive, () -> true, page -> cache.archive.sweep(page, cache.base, now));
            releaseIfEmpty(cache);
        });
    }

    private void sweep(CounterCache<E> cache, String shortKey, E entry, long now) {
        if (!entry.tryLock()) {
            return;
        }
        if (entry.isBusy() || entry.state.replenishedAt(cache.base) > now) {
            entry.unlock();
        } else {
            locked(() -> cache.remove(shortKey, entry, false));
        }
    }

    /** The entries that are in the caches now, unlocked. */
    public Stream<E> entries() {
        return caches.stream().flatMap(cache -> cache.entries().values().stream());
    }

    /**
     * Takes unreported usage out of the archives, until it has about {@code most} entries. They belong to no cache, and
     * serve only to report that usage.
     */
    public List<E> takeUnreported(int most, Predicate<E> wanted) {
        List<E> taken = new ArrayList<>();
        for (CounterCache<E> cache : caches) {
            Predicate<CounterArchive.Restored> taker = restored -> {
                E entry = factory.create("", cache.base, restored.state(), restored.unreported());
                return wanted.test(entry) && taken.add(entry);
            };
            forEachPage(cache.archive, () -> taken.size() < most, page -> cache.archive.takeUnreported(page, taker));
        }
        return taken;
    }

    /** Shows an action the entries that {@link #takeUnreported} would make, and leaves their usage where it is. */
    public void forEachUnreported(Consumer<E> action) {
        takeUnreported(1, entry -> {
            action.accept(entry);
            return false;
        });
    }

    /** Takes the lock for one page at a time, so that requests can go on in between. */
    private void forEachPage(CounterArchive archive, BooleanSupplier goOn, IntConsumer work) {
        for (int page = Integer.MAX_VALUE; page >= 0 && goOn.getAsBoolean(); page--) {
            lock.lock();
            try {
                page = Math.min(page, archive.pages() - 1);
                work.accept(page);
            } finally {
                lock.unlock();
            }
            if (lock.hasQueuedThreads()) {
                LockSupport.parkNanos(1); // the lock is not fair, so this thread would otherwise always win it back
            }
        }
    }

    /** Whether a client of this policy may have used something although nothing is known of it. */
    public boolean hasForgotten(Limit limit) {
        return cacheOf(limit).archive.hasForgotten;
    }

    public long keys() {
        return caches.stream()
                .mapToLong(cache -> (long) cache.entries().size() + cache.archive.size())
                .sum();
    }

    /** How many counters have been forgotten with usage left in them. */
    public long evictions() {
        return evictor.forgotten();
    }

    private void locked(Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }
}
