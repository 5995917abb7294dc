package dev.ratelimit.core.internal.backend;

/** A command on its way to the backend, and the way back to whoever waits for it. */
public interface Call {

    int shard();

    Command command();

    /**
     * How many callers the command is to be run for. Only an acquire with one step and no adjustment has several. Others can
     * join the call until this is first asked, so a backend asks just before it reads its clock.
     */
    default int callers() {
        return 1;
    }

    /** An estimate of the backend's clock, which tells what calendar boundaries the command will need. */
    long sentAt();

    /**
     * When the command must no longer run, by the backend's clock. A server that thaws would otherwise charge requests that
     * the fallback has decided long since.
     */
    long expiresAt();

    /** The command was not run, because it had expired at this time. */
    void expired(long now);

    /** Whether the caller has stopped waiting. A call that is abandoned before its turn is not sent, and fails. */
    boolean isAbandoned();

    /** Another instance holds one of the command's counters. If the call times out, that is no sign of an outage. */
    default void waitsForLock() {}

    void complete(Reply reply);

    /** A {@link SplitRequiredException} means that the command must be sent again in smaller parts. */
    void fail(Throwable failure);
}
