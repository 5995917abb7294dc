package dev.ratelimit.core.internal.distributed;

import org.jspecify.annotations.Nullable;

/** The backend gave no answer in time, so the fallback must decide. It has no stack trace, since outages bring floods of it. */
final class BackendFailure extends RuntimeException {

    private static final long serialVersionUID = 1L;

    BackendFailure(String message, @Nullable Throwable cause) {
        super(message, cause, false, false);
    }
}
