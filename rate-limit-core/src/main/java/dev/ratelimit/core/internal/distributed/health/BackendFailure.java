package dev.ratelimit.core.internal.distributed.health;

import dev.ratelimit.core.internal.backend.BackendName;
import dev.ratelimit.core.internal.backend.Reply;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The backend gave no answer in time, so the fallback must decide. It has no stack trace, since outages bring floods of it. */
public final class BackendFailure extends RuntimeException {

    private static final long serialVersionUID = 1L;

    private static final String OVERLOADED = "too many calls are waiting";

    /** After a timeout, the reply that may still come. */
    public final transient @Nullable CompletableFuture<Reply> lateReply;

    public BackendFailure(String message, @Nullable Throwable cause, @Nullable CompletableFuture<Reply> lateReply) {
        super(message, cause, false, false);
        this.lateReply = lateReply;
    }

    static BackendFailure causedBy(Throwable cause) {
        return new BackendFailure("the call failed", cause, null);
    }

    static BackendFailure notSent() {
        return new BackendFailure("not sent", null, null);
    }

    static BackendFailure timeout(BackendName backend, @Nullable CompletableFuture<Reply> lateReply) {
        return new BackendFailure("no answer within rate-limit." + backend.id() + ".timeout", null, lateReply);
    }

    /** The call was not sent, because too many others were waiting. The backend itself is healthy. */
    static BackendFailure overloaded() {
        return new BackendFailure(OVERLOADED, null, null);
    }

    /** The failure as the caller at this position of a {@link CallGroup} sees it. */
    BackendFailure forMember(int position) {
        return lateReply == null
                ? this
                : new BackendFailure(
                        String.valueOf(getMessage()), getCause(), lateReply.thenApply(reply -> reply.later(position)));
    }

    public boolean isOverload() {
        return OVERLOADED.equals(getMessage());
    }
}
