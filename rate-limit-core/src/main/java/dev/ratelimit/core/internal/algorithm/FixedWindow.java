package dev.ratelimit.core.internal.algorithm;

import dev.ratelimit.core.internal.support.Varints;
import java.nio.ByteBuffer;

/** A count that starts again in each window. */
final class FixedWindow extends CounterState {

    private long used;

    FixedWindow(Limit limit) {
        super(limit);
    }

    @Override
    long usedAt(Limit limit, long time) {
        return time == at || limit.windowStart(time) <= at ? used : 0;
    }

    @Override
    long fallsTo(Limit limit, long most) {
        return used <= most ? LONG_AGO : limit.windowStart(at) + limit.period();
    }

    @Override
    void addAt(Limit limit, long time, long cost) {
        used = Math.min(usedAt(limit, time) + cost, limit.maxUsage());
        recordLimit(limit);
    }

    @Override
    void takeBack(Limit limit, long time, Charge charge, long unused) {
        if (limit.windowStart(charge.at()) == limit.windowStart(at)) {
            used = Math.max(0, used - unused);
        }
    }

    @Override
    void restore(CounterSnapshot snapshot) {
        used = snapshot.used();
    }

    @Override
    void writeUsage(ByteBuffer out) {
        Varints.write(out, used);
    }

    @Override
    void readUsage(ByteBuffer in) {
        used = Varints.read(in);
    }
}
