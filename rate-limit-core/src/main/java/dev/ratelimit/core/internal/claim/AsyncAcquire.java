package dev.ratelimit.core.internal.claim;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.internal.algorithm.Outcome;
import dev.ratelimit.core.internal.support.ContinuationExecutor;
import dev.ratelimit.core.internal.support.Futures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Brings the store's decisions to the future that a caller holds. If that future fails or is cancelled, the caller will never
 * use what was charged, so it is refunded.
 */
@SuppressWarnings(
        "FutureReturnValueIgnored") // the caller's future gets every result and failure, and a refund never fails
final class AsyncAcquire<T> {

    final CompletableFuture<T> result = new Result();

    private final Thread callersThread = Thread.currentThread();
    private final List<PlannedClaim> claims;
    private final CancelledCalls cancelled;
    private final Executor continuations;
    private final BiConsumer<List<Decision>, CompletableFuture<T>> finish;
    private volatile @Nullable CompletableFuture<List<Decision>> sent;

    AsyncAcquire(
            List<PlannedClaim> claims,
            CancelledCalls cancelled,
            Executor continuations,
            BiConsumer<List<Decision>, CompletableFuture<T>> finish) {
        this.claims = claims;
        this.cancelled = cancelled;
        this.continuations = continuations;
        this.finish = finish;
    }

    /** Follows a call that has gone to the store. The listeners are users' code, so they never run on the store's thread. */
    void follow(
            CompletableFuture<List<Outcome>> answer,
            Function<List<Outcome>, List<Decision>> decide,
            Consumer<List<Decision>> listeners) {
        sent = answer.handle((outcomes, failure) -> {
            if (failure != null) {
                fail(failure);
                return List.of();
            }
            return passOn(outcomes, decide, listeners);
        });
        if (result.isCompletedExceptionally()) {
            abandon();
        }
    }

    private List<Decision> passOn(
            List<Outcome> outcomes,
            Function<List<Outcome>, List<Decision>> decide,
            Consumer<List<Decision>> listeners) {
        List<Decision> decisions;
        try {
            decisions = decide.apply(outcomes);
        } catch (RuntimeException | Error e) {
            fail(e);
            return List.of();
        }
        resume(() -> complete(decisions, listeners), full -> reject(decisions, listeners, full));
        return decisions;
    }

    private void abandon() {
        CompletableFuture<List<Decision>> decided = sent;
        if (decided != null) {
            cancelled.add(claims, decided.thenAccept(AsyncAcquire::refund).exceptionally(failure -> null));
        }
    }

    @Nullable
    Void fail(Throwable failure) {
        resume(() -> result.completeExceptionally(Futures.unwrap(failure)), result::completeExceptionally);
        return null;
    }

    private void resume(Runnable task, Consumer<RejectedExecutionException> rejected) {
        if (isOnCallersThread()) {
            task.run();
            return;
        }
        try {
            continuations.execute(task);
        } catch (RejectedExecutionException full) {
            ContinuationExecutor.INSTANCE.execute(() -> rejected.accept(full));
        }
    }

    private boolean isOnCallersThread() {
        return Thread.currentThread().equals(callersThread);
    }

    private void complete(List<Decision> decisions, Consumer<List<Decision>> listeners) {
        try {
            listeners.accept(decisions);
            finish.accept(decisions, result);
        } catch (Throwable fromListener) {
            result.completeExceptionally(fromListener);
        }
    }

    /** The refund comes first, so that a caller who tries again finds it. */
    private void reject(List<Decision> decisions, Consumer<List<Decision>> listeners, RejectedExecutionException full) {
        try {
            refund(decisions);
            listeners.accept(decisions);
        } finally {
            result.completeExceptionally(full);
        }
    }

    private static void refund(List<Decision> decisions) {
        decisions.forEach(decision -> decision.settle(0));
    }

    /** It notices its own failure, since a dependent future for that would slow every call. */
    private final class Result extends CompletableFuture<T> {

        @Override
        public boolean cancel(boolean mayInterrupt) {
            return abandonIf(super.cancel(mayInterrupt));
        }

        @Override
        public boolean completeExceptionally(Throwable failure) {
            return abandonIf(super.completeExceptionally(failure));
        }

        private boolean abandonIf(boolean failed) {
            if (failed) {
                abandon();
            }
            return failed;
        }
    }
}
