package dev.ratelimit.core.internal.store;

import dev.ratelimit.core.internal.algorithm.CounterState;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;

/**
 * One client's counter, and the lock that guards it.
 *
 * <p>A cell is taken from its table without a lock, so it may be dropped before it is locked. Whoever drops it retires
 * it under the lock; whoever then fails to lock it asks the table again. No charge can land on a dropped cell. The clock
 * is read after the cell is in hand, so a cell that replaces an expired one never sees a time before that expiry.
 *
 * <p>The lock is held for a few arithmetic steps and never across I/O, so waiting threads nap in place of queueing.
 * Several cells are locked in the order of table and key.
 */
public class CounterEntry {

    private static final int FREE = 0;
    private static final int LOCKED = 1;
    private static final int RETIRED = 2;
    private static final AtomicIntegerFieldUpdater<CounterEntry> LOCK =
            AtomicIntegerFieldUpdater.newUpdater(CounterEntry.class, "lock");

    private volatile int lock;

    /** Its place in the order in which its table made cells, which tells its age. */
    int serial;

    /** The bytes that its table has on its books for it. */
    int booked;

    /** Guarded by the lock. */
    public CounterState state;

    public CounterEntry(CounterState state) {
        this.state = state;
    }

    /** Locks the cell, or returns false if it is retired. */
    public final boolean lock() {
        while (!LOCK.compareAndSet(this, FREE, LOCKED)) {
            if (lock == RETIRED) {
                return false;
            }
            LockSupport.parkNanos(1);
        }
        return true;
    }

    public final void unlock() {
        LOCK.lazySet(this, FREE);
    }

    /** Unlocks the cell for the last time. */
    final void retire() {
        lock = RETIRED;
    }

    /** Whether the cell has work pending that dropping it would lose. */
    protected boolean isBusy() {
        return false;
    }

    /** The heap that this cell and its usage take. */
    protected int bytes() {
        return 32 + state.bytes();
    }
}
