package dev.ratelimit.spring.internal.http;

import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.core.internal.shedding.Place;
import dev.ratelimit.spring.internal.admission.CallCompletion;
import dev.ratelimit.spring.internal.rule.Ending;
import dev.ratelimit.spring.internal.support.Lists;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Completes the calls of one request when its response ends, so that they can see the final status. Their slots are held until
 * the handler's work has ended too.
 */
public final class RequestCompletion {

    /** A request may call a method in a loop, and each call that waits here keeps its arguments and its result. */
    private static final int MAX_PENDING = 256;

    private @Nullable List<CallCompletion> pending;
    private List<CompletableFuture<?>> work = List.of();
    private volatile @Nullable CompletableFuture<?> socketClosed;
    private volatile Places places = Places.NONE;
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

    /** Completes a call with the response, or at once if that has ended. Returns false if it cannot wait for that. */
    public boolean add(CallCompletion call) {
        synchronized (this) {
            if (!observed) {
                return false;
            }
            if (!completed) {
                pending = requireNonNullElseGet(pending, ArrayList::new);
                return (pending.size() < MAX_PENDING || call.holdsSlots()) && pending.add(call);
            }
        }
        call.forgetRequest();
        call.complete(ending(), finalStatus, exception);
        return true;
    }

    /** Frees a place in a load shedder when the response ends, or at once if that has ended. */
    public void addPlace(String entry, Place place) {
        synchronized (this) {
            if (!completed) {
                places = places.with(entry, place);
                return;
            }
        }
        place.leave();
    }

    /** Starts a call with the places of the request that carries it. */
    public void sharePlaces(Places carriers) {
        places = carriers;
    }

    public Places places() {
        return places;
    }

    /** Whether the response is still open, and a call that ends with it has slots. */
    public synchronized boolean holdsSlots() {
        return !completed && pending != null && pending.stream().anyMatch(CallCompletion::holdsSlots);
    }

    /** Adds work of the handler. After the response, that counts only while earlier work still runs. */
    public synchronized void addWork(CompletableFuture<?> end) {
        work = Lists.concat(Lists.filter(work, earlier -> !earlier.isDone()), List.of(end));
    }

    /** Says that the response goes on as a WebSocket, which keeps the slots for as long as it is open. */
    public void upgraded(CompletableFuture<?> closed) {
        socketClosed = closed;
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
        if (disconnected) {
            places.fail();
        } else {
            places.finish(status);
        }
        if (pending == null) {
            return;
        }
        CompletableFuture<?> working = endOfWork();
        CompletableFuture<?> closed = socketClosed;
        for (CallCompletion call : pending) {
            if (!working.isDone()) {
                call.holdSlotsFor(working);
            }
            if (closed != null) {
                call.holdSlotsUntil(closed);
            }
            call.complete(ending(), status, exception);
        }
    }

    private CompletableFuture<?> endOfWork() {
        CompletableFuture<?> running = runningWork();
        return running == null
                ? CompletableFuture.completedFuture(null)
                : running.handle((value, thrown) -> null).thenCompose(ended -> endOfWork());
    }

    private synchronized @Nullable CompletableFuture<?> runningWork() {
        for (CompletableFuture<?> end : work) {
            if (!end.isDone()) {
                return end;
            }
        }
        return null;
    }

    private Ending ending() {
        return disconnected ? Ending.DISCONNECTED : Ending.FINISHED;
    }
}
