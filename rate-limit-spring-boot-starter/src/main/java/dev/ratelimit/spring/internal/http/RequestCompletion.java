package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.spring.internal.rule.CallCompletion;
import dev.ratelimit.spring.internal.rule.Ending;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Completes the calls of one request when its response ends, so that they can see the final status. */
public final class RequestCompletion {

    private @Nullable List<CallCompletion> pending;
    private boolean observed;
    private boolean completed;
    private int finalStatus;
    private volatile @Nullable Throwable exception;
    private volatile boolean disconnected;

    /** Returns true to the first filter that calls it. That filter must call {@link #complete}. */
    public synchronized boolean startObserving() {
        boolean first = !observed;
        observed = true;
        return first;
    }

    /** Completes a call with the response, or at once if that has ended. Returns false if no filter observes it. */
    public boolean add(CallCompletion call) {
        synchronized (this) {
            if (!observed) {
                return false;
            }
            if (!completed) {
                pending = requireNonNullElseGet(pending, ArrayList::new);
                return pending.add(call);
            }
        }
        call.forgetRequest();
        call.complete(ending(), finalStatus, exception);
        return true;
    }

    /** Remembers the request's first exception, even if the application goes on to handle it. */
    public void failed(Throwable thrown) {
        if (exception == null) {
            exception = thrown;
        }
    }

    public void disconnected() {
        disconnected = true;
    }

    /** Only the first call has an effect. */
    public void complete(int status) {
        synchronized (this) {
            if (completed) {
                return;
            }
            completed = true;
            finalStatus = status;
        }
        if (pending != null) {
            pending.forEach(call -> call.complete(ending(), status, exception));
        }
    }

    private Ending ending() {
        return disconnected ? Ending.DISCONNECTED : Ending.FINISHED;
    }
}
