package dev.ratelimit.core.internal.shedding;

import java.util.concurrent.Semaphore;

/** A waiting room of a fixed size. */
final class Seats implements WaitingRoom {
    private final Semaphore free;

    Seats(int seats) {
        free = new Semaphore(seats);
    }

    @Override
    public boolean tryEnter() {
        return free.tryAcquire();
    }

    @Override
    public void leave() {
        free.release();
    }

    @Override
    public double maxWait() {
        return Simulation.MAX_WAIT;
    }

    int free() {
        return free.availablePermits();
    }
}
