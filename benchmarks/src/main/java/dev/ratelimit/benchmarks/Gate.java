package dev.ratelimit.benchmarks;

import com.alibaba.csp.sentinel.AsyncEntry;
import com.alibaba.csp.sentinel.EntryType;
import com.alibaba.csp.sentinel.SphU;
import com.alibaba.csp.sentinel.slots.block.BlockException;
import com.alibaba.csp.sentinel.slots.system.SystemRule;
import com.alibaba.csp.sentinel.slots.system.SystemRuleManager;
import com.netflix.concurrency.limits.Limit;
import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.Gradient2Limit;
import com.netflix.concurrency.limits.limit.VegasLimit;
import com.netflix.concurrency.limits.limiter.SimpleLimiter;
import java.util.List;
import java.util.Optional;

/** A peer's load shedder. Only the servers' JVMs have the libraries for this. */
interface Gate {

    /** Admits a request and says how to end it, or sheds it. */
    Optional<Runnable> enter();

    /** Ours is the starter's own filter. */
    static Gate of(Shedder shedder) {
        return switch (shedder) {
            case OURS, NONE -> () -> Optional.of(() -> {});
            case GRADIENT2 -> netflix(Gradient2Limit.newDefault());
            case VEGAS -> netflix(VegasLimit.newDefault());
            case SENTINEL -> sentinel();
        };
    }

    private static Gate netflix(Limit limit) {
        Limiter<String> limiter = SimpleLimiter.newBuilder().limit(limit).build();
        return () -> limiter.acquire("").map(listener -> listener::onSuccess);
    }

    /** The system rule has no defaults. Its manual suggests 2.5 times the cores for the load. */
    private static Gate sentinel() {
        System.setProperty("csp.sentinel.log.dir", "sentinel");
        SystemRule rule = new SystemRule();
        rule.setHighestSystemLoad(2.5 * Runtime.getRuntime().availableProcessors());
        rule.setHighestCpuUsage(0.8);
        SystemRuleManager.loadRules(List.of(rule));
        return () -> {
            try {
                AsyncEntry entry = SphU.asyncEntry("work", EntryType.IN);
                return Optional.of(entry::exit);
            } catch (BlockException shed) {
                return Optional.empty();
            }
        };
    }
}
