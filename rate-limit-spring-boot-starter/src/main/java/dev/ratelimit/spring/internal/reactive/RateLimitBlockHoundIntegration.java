package dev.ratelimit.spring.internal.reactive;

import java.util.List;
import java.util.Map;
import reactor.blockhound.BlockHound;
import reactor.blockhound.integration.BlockHoundIntegration;

/**
 * Tells BlockHound, in an application's tests, of the calls that it would mistake for blocking. Each takes a lock that
 * guards a short change in memory, and is never held while waiting for Redis or running the application's code.
 */
public final class RateLimitBlockHoundIntegration implements BlockHoundIntegration {

    /** Methods by class, within {@code dev.ratelimit}. */
    static final Map<String, List<String>> SHORT_LOCKS = Map.of(
            "core.internal.store.CounterEntry", List.of("lock"),
            "core.internal.store.CounterCacheManager", List.of("load", "locked"),
            "core.internal.redis.CommandBatcher", List.of("submit", "roundTripEnded"),
            "core.internal.distributed.ShardCircuitBreaker", List.of("callFailed", "probeSucceeded"),
            "core.internal.support.ContinuationExecutor", List.of("execute"),
            "core.internal.support.SystemScheduler", List.of("schedule"),
            "spring.internal.refusal.RefusalEvents", List.of("publish"));

    @Override
    public void applyTo(BlockHound.Builder builder) {
        SHORT_LOCKS.forEach((type, methods) ->
                methods.forEach(method -> builder.allowBlockingCallsInside("dev.ratelimit." + type, method)));
        // A random UUID reads /dev/urandom, which never makes its reader wait.
        builder.allowBlockingCallsInside("dev.ratelimit.core.internal.redis.KeyFormat", "newRefund");
    }
}
