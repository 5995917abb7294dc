package dev.ratelimit.core.internal.shedding;

/** Bounds the requests that wait. It is called under the shedder's lock, so it must be quick. */
public interface WaitingRoom {

    boolean tryEnter();

    void leave();

    /** How long a request may wait, in seconds. The caller times that. */
    double maxWait();
}
