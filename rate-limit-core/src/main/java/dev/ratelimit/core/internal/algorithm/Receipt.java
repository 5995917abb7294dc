package dev.ratelimit.core.internal.algorithm;

import java.util.concurrent.CompletableFuture;

/** The way back to the counter that took a charge. Each store hands out its own. */
@FunctionalInterface
public interface Receipt {

    /** Undoes the charge. The future never fails: a refund that cannot be made is lost. */
    CompletableFuture<?> refund(Limit limit, String key, Outcome charge);
}
