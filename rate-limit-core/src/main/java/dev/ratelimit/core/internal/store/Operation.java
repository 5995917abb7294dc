package dev.ratelimit.core.internal.store;

/** What a store is asked to do with some counters. */
public enum Operation {
    /** Charge all the requests if they all fit, and otherwise none. A shadow that does not fit stops no other. */
    ACQUIRE,
    /** Answer as {@link #ACQUIRE} would, but charge nothing. */
    PEEK,
    /** Charge one request whether it fits or not. */
    CHARGE,
    /** Forget what one key has used. */
    RESET
}
