package dev.ratelimit.core.internal.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.ratelimit.core.internal.algorithm.Limit;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.algorithm.Receipt;
import java.lang.ref.Cleaner;
import java.util.concurrent.CompletableFuture;

/** The receipt for a call's concurrency slots. It releases them once: when it is settled, or when it is garbage-collected. */
public final class SlotReceipt implements Receipt {

    private static final Cleaner CLEANER = Cleaner.create();

    private final Cleaner.Cleanable release;

    /** The release must not block, and must not refer to this receipt. */
    public SlotReceipt(Runnable release) {
        this.release = CLEANER.register(this, release);
    }

    @Override
    public CompletableFuture<?> settle(Limit limit, String key, Outcome outcome, long actualCost) {
        release.clean();
        return completedFuture(null);
    }
}
