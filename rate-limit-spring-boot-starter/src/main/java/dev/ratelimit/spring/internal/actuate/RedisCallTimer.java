package dev.ratelimit.spring.internal.actuate;

import java.util.function.LongConsumer;

/** Passes the durations of Redis calls, in nanoseconds, to a meter. The store is created before that meter exists. */
public final class RedisCallTimer implements LongConsumer {

    private volatile LongConsumer timer = nanos -> {};

    void reportTo(LongConsumer timer) {
        this.timer = timer;
    }

    @Override
    public void accept(long nanos) {
        timer.accept(nanos);
    }
}
