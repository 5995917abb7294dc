package dev.ratelimit.core.internal.distributed.health;

import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.ratelimit.core.internal.backend.Reply;
import dev.ratelimit.core.internal.backend.SplitRequiredException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Makes a call's result from how it ended. A future's stages could do the same, but each adds objects and atomic updates. */
public interface ReplyHandler<R> {

    R onReply(Reply reply);

    /** The group in which others may join the call. This handler then makes each member's result too. */
    default @Nullable CallGroup<R> group() {
        return null;
    }

    /** The failure is a {@link BackendFailure} or a {@link SplitRequiredException}. */
    default CompletableFuture<R> onFailure(RuntimeException failure) {
        return failedFuture(failure);
    }
}
