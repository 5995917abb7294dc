package dev.ratelimit.core.internal.store;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.core.TimeSource;
import dev.ratelimit.core.internal.support.LogThrottle;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the counters of all policies within their memory. The {@link CounterCacheManager}'s lock guards it.
 *
 * <p>Eviction never makes a client look worse for what others have used, and it loses usage only as a last resort. It
 * first moves entries that have not been used lately to their policy's archive, which keeps each one's own usage. Only
 * when the caches are down to their minimum does it forget counters. It then takes those that have used least from the
 * policy with the largest archive, so a flood on one policy costs a smaller one nothing. A forgotten client starts afresh.
 *
 * <p>Caffeine's own eviction is not used, because its bookkeeping on each read costs more than a decision.
 */
final class Evictor<E extends CounterEntry> {

    private static final System.Logger LOG = System.getLogger(Evictor.class.getName());

    /** No request pays for a long search. If this many entries are all in use, the next request goes on from there. */
    private static final int MAX_VISITS = 256;

    private final Collection<CounterCache<E>> caches;
    private final MemoryBudget budget;
    private final LongAdder forgotten = new LongAdder();
    private final LogThrottle warnings = new LogThrottle(Duration.ofMinutes(10));

    private Iterator<CounterCache<E>> nextCaches = Collections.emptyIterator();
    private Iterator<Map.Entry<String, E>> nextEntries = Collections.emptyIterator();
    private @Nullable CounterCache<E> visitedCache;
    private @Nullable CounterCache<E> largest;
    private int usesOfLargest;

    Evictor(Collection<CounterCache<E>> caches, MemoryBudget budget) {
        this.caches = caches;
        this.budget = budget;
    }

    long forgotten() {
        return forgotten.sum();
    }

    void makeRoom(TimeSource time) {
        long now = budget.isExceeded() ? time.epochMicros() : 0;
        for (int visits = 0; visits < MAX_VISITS && budget.isExceeded(); visits++) {
            if (budget.canShrinkCaches()) {
                visitNextEntry(now);
            } else if (budget.archivedBytes > 0) {
                forgetSome(now);
            } else {
                return;
            }
        }
    }

    /** Goes round all entries, and evicts those that have not been used since the last round (the clock algorithm). */
    private void visitNextEntry(long now) {
        for (int skipped = 0; !nextEntries.hasNext(); skipped++) {
            if (skipped > caches.size()) {
                return;
            }
            nextCaches = nextCaches.hasNext() ? nextCaches : caches.iterator();
            visitedCache = nextCaches.next();
            nextEntries = visitedCache.entries().entrySet().iterator();
        }
        Map.Entry<String, E> next = nextEntries.next();
        E entry = next.getValue();
        if (!entry.tryLock()) {
            return;
        }
        if (entry.recentlyUsed || entry.isBusy()) {
            entry.recentlyUsed = false;
            entry.unlock();
        } else {
            requireNonNull(visitedCache).evict(next.getKey(), entry, now);
        }
    }

    private void forgetSome(long now) {
        CounterCache<E> cache = largestArchive();
        int withUsage = cache.archive.forgetSome(cache.base, now);

        forgotten.add(withUsage);
        if (withUsage > 0 && warnings.isDue()) {
            LOG.log(
                    Level.WARNING,
                    "The rate limiter''s memory is full, so policy ''{0}'' is forgetting the clients that have used"
                            + " least. Raise rate-limit.local.max-size (now {1} bytes) unless this is a flood of keys.",
                    cache.base.policy(),
                    budget.maxSize);
        }
    }

    /** With many policies the answer is reused a few times, so that the search does not grow with their number. */
    private CounterCache<E> largestArchive() {
        if (largest == null || usesOfLargest++ >= caches.size() / 16 || largest.archive.size() == 0) {
            largest = Collections.max(caches, Comparator.comparingLong(cache -> cache.archive.bytes()));
            usesOfLargest = 0;
        }
        return largest;
    }
}
