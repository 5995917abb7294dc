package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.CounterState;
import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.support.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.LockSupport;

/**
 * One client's counter in a cache, and the lock that guards it.
 *
 * <p>An entry is taken from its cache without a lock, so it may be dropped before it is locked. Whoever drops it retires
 * it under the lock; whoever then fails to lock it asks the cache again. No charge can land on a dropped entry. The clock
 * is read after the entry is in hand, so an entry that replaces an expired one never sees a time before that expiry.
 *
 * <p>The lock is held for a few arithmetic steps and never across I/O, so waiting threads nap instead of queueing.
 * Several entries are locked in the order of policy and key. A thread that holds the {@link CounterCacheManager}'s lock
 * never waits for an entry, so a thread that holds entries may wait for that lock.
 */
public class CounterEntry {

    private static final int FREE = 0;
    private static final int LOCKED = 1;
    private static final int RETIRED = 2;
    private static final VarHandle LOCK = VarHandles.of(MethodHandles.lookup(), "lock", int.class);

    public CounterState state;

    /** The bytes that the {@link MemoryBudget} has recorded for this entry. */
    int accountedBytes;

    /** Whether it has been used since the {@link Evictor} last passed by. */
    boolean recentlyUsed = true;

    /** Whether its client was refused since it was last loaded into the cache. */
    boolean refused;

    /** Whether it was retired to the archive. Otherwise a retired entry was reset or replenished. */
    boolean archived;

    private volatile int lock;

    public CounterEntry(CounterState state) {
        this.state = state;
    }

    /** Locks the entry for use, or returns false if it is retired. */
    public final boolean lock() {
        while (!tryLock()) {
            if (lock == RETIRED) {
                return false;
            }
            LockSupport.parkNanos(1);
        }
        if (!recentlyUsed) {
            recentlyUsed = true;
        }
        return true;
    }

    public final boolean isRetired() {
        return lock == RETIRED;
    }

    final boolean tryLock() {
        return (int) LOCK.compareAndExchangeAcquire(this, FREE, LOCKED) == FREE;
    }

    public final void unlock() {
        LOCK.setRelease(this, FREE);
    }

    /** Unlocks the entry for the last time. */
    final void retire(boolean archived) {
        this.archived = archived;
        lock = RETIRED;
    }

    /** Notes the outcome of a request, and returns it. A client that is being refused is the last to be forgotten. */
    public final Outcome noted(Outcome outcome) {
        if (!outcome.fits()) {
            refused = true;
        }
        return outcome;
    }

    /** Whether something else holds on to this entry, so that it must stay in the cache. */
    protected boolean isBusy() {
        return state.holdsSlots();
    }

    /** Writes the usage that the backend does not know of yet, if there is any, for the archive to keep with the state. */
    protected void writeUnreported(ByteBuffer out) {}

    /** The heap that this entry and its state take. */
    protected int bytes() {
        return 32 + state.bytes();
    }

    /** Makes the entries of one kind of store. */
    @FunctionalInterface
    public interface Factory<E extends CounterEntry> {

        /** The last argument is what {@link #writeUnreported} wrote, and is empty if that was nothing. */
        E create(String key, Limit limit, CounterState state, ByteBuffer unreported);
    }
}
