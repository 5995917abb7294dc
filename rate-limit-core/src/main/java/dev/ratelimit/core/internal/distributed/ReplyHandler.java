package dev.ratelimit.core.internal.distributed;

import static java.util.concurrent.CompletableFuture.failedFuture;

import java.util.concurrent.CompletableFuture;

/** Makes a call's result from how it ended. A future's stages could do the same, but each adds objects and atomic updates. */
interface ReplyHandler<R> {

    R onReply(Reply reply);

    /** The failure is a {@link BackendFailure} or a {@link SplitRequiredException}. */
    default CompletableFuture<R> onFailure(RuntimeException failure) {
        return failedFuture(failure);
    }
}
