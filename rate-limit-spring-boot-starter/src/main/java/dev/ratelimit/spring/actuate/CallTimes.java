package dev.ratelimit.spring.actuate;

import java.util.function.LongConsumer;

/** Carries the nanoseconds of Redis calls to a timer, which is made later than the store, if at all. */
public final class CallTimes implements LongConsumer {

    private volatile LongConsumer timer = nanos -> {};

    void reportTo(LongConsumer timer) {
        this.timer = timer;
    }

    @Override
    public void accept(long nanos) {
        timer.accept(nanos);
    }
}
