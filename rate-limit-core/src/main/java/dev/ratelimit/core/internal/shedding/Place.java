package dev.ratelimit.core.internal.shedding;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One request's place in a {@link LoadShedder}. Its methods may be called from any thread, and more than once. */
public final class Place {

    enum State {
        WAITING,
        RUNNING,
        /** Running, but not on one of the server's threads. */
        DETACHED,
        ENDED
    }

    enum Ending {
        FINISHED,
        FAILED,
        LEFT
    }

    private static final CompletableFuture<Boolean> AT_ONCE = CompletableFuture.completedFuture(true);

    final String client;
    final int priority;
    final AtomicReference<State> state = new AtomicReference<>(State.WAITING);
    private final LoadShedder shedder;

    // The shedder sets these before it hands the place out, or under its lock.
    CompletableFuture<Boolean> admitted = AT_ONCE;

    @Nullable
    WaitingRoom room;

    int generation;
    long started;

    Place(LoadShedder shedder, String client, int priority) {
        this.shedder = shedder;
        this.client = client;
        this.priority = priority;
    }

    /**
     * Says whether the request may run, or is shed. If it has to wait, this completes on another request's thread, so
     * move to a thread of your own before you run it.
     */
    public CompletableFuture<Boolean> admitted() {
        return admitted;
    }

    /** Sheds the request if it is still waiting. */
    public void timeOut() {
        shedder.stopWaiting(this, true);
    }

    /** Says that the running request no longer occupies one of the server's threads. */
    public void detach() {
        shedder.detach(this);
    }

    /** Frees the place of a request that has done its work. */
    public void finish() {
        shedder.end(this, Ending.FINISHED);
    }

    /** Frees the place of a request that was cancelled or got a server error. Either may be a timeout, whose work goes on. */
    public void fail() {
        shedder.end(this, Ending.FAILED);
    }

    /** Frees the place of a request that was refused or delayed, and so says nothing about the capacity. */
    public void leave() {
        shedder.end(this, Ending.LEFT);
    }
}
