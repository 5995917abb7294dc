package dev.ratelimit.core.internal.distributed;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;

import dev.ratelimit.core.ManualTimeSource;
import dev.ratelimit.core.OnFailure;
import dev.ratelimit.core.Policy;
import dev.ratelimit.core.RateLimiter;
import dev.ratelimit.core.RateLimiters;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Instances of the real store on a manual clock, each with its own rhythm of syncs and heartbeats. */
final class Fleet {

    final ManualTimeSource time =
            new ManualTimeSource(Instant.EPOCH.plus(ofDays(1)).minusSeconds(5));
    final ManualScheduler scheduler = new ManualScheduler(time);
    final SimulatedRedis redis;
    final List<RateLimiter> limiters = new ArrayList<>();

    final List<RateLimiters> instances = new ArrayList<>();
    final List<DistributedStore> stores = new ArrayList<>();
    private final Policy policy;
    private final Duration timeout;
    private long millis;

    /** Ready at the start of a window, with all instances counted. */
    Fleet(Policy policy, int size, SimulatedRedis.Fault fault) {
        this(policy, size, fault, ofHours(1));
    }

    Fleet(Policy policy, int size, SimulatedRedis.Fault fault, Duration timeout) {
        this.timeout = timeout;
        this.policy = policy;
        redis = new SimulatedRedis(time, scheduler, fault);
        for (int i = 0; i < size; i++) {
            join();
        }
        run(5000, () -> {});
    }

    /** Kills an instance, and starts another in its place. */
    RateLimiter restart(int index) {
        instances.remove(index);
        stores.remove(index);
        limiters.remove(index);
        return join(limiters.size() + 1);
    }

    RateLimiter join() {
        return join(1);
    }

    private RateLimiter join(int minInstances) {
        DistributedSettings sharing = new DistributedSettings(timeout, OnFailure.LOCAL, 0, ofMillis(100), minInstances);
        DistributedStore store = new DistributedStore(redis.new Connection(), sharing, time, 1 << 20, scheduler);
        RateLimiters instance = RateLimiters.builder()
                .policy(policy)
                .store((clock, size) -> store)
                .build();
        RateLimiter limiter = instance.get(policy.name());
        instances.add(instance);
        stores.add(store);
        limiters.add(limiter);
        return limiter;
    }

    void run(int duration, Runnable eachMillisecond) {
        for (long end = millis + duration; millis < end; millis++) {
            scheduler.runDueTasks();
            for (int i = 0; i < stores.size(); i++) {
                if ((millis + 37L * i) % 250 == 0) {
                    stores.get(i).health.check();
                }
                if ((millis + 37L * i) % 100 == 0) {
                    stores.get(i).flusher.startRound();
                }
            }
            eachMillisecond.run();
            time.advance(ofMillis(1));
        }
    }
}
