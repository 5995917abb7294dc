package dev.ratelimit.spring.internal.rule;

/** The ways in which an admitted call can end. */
public enum Ending {
    /** It ran to its end, with a result or an exception. */
    FINISHED,
    /** Its client disconnected, or its subscriber cancelled, while it ran. */
    DISCONNECTED
}
