package dev.ratelimit.spring.web;

import dev.ratelimit.spring.rule.Passage;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.DisconnectedClientHelper;

/** The passages of one request that wait for its final status. */
final class Refunds {

    private final List<Passage> pending = new ArrayList<>(0);
    private boolean watched;
    private boolean over;
    private volatile @Nullable Throwable exception;

    private volatile boolean disconnected;

    /** Tells whether the caller is the first to watch the request, and so must {@link #settleWhenComplete}. */
    synchronized boolean watch() {
        boolean first = !watched;
        watched = true;
        return first;
    }

    synchronized boolean add(Passage passage) {
        return watched && !over && pending.add(passage);
    }

    /** Notes an exception that the application may yet turn into a status. */
    void raised(Throwable thrown) {
        if (exception == null) {
            exception = thrown instanceof ServletException && thrown.getCause() != null ? thrown.getCause() : thrown;
        }
        if (DisconnectedClientHelper.isClientDisconnectedException(thrown)) {
            disconnected = true;
        }
    }

    /** A request has failed if an exception is on its way to the container, which will answer 500. */
    void settleWhenComplete(HttpServletRequest request, HttpServletResponse response, boolean failed) {
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(new Completion(response));
        } else {
            settle(failed ? HttpServletResponse.SC_INTERNAL_SERVER_ERROR : response.getStatus());
        }
    }

    private void settle(int status) {
        synchronized (this) {
            over = true;
        }
        if (!disconnected) {
            pending.forEach(passage -> passage.settle(status, exception));
        }
    }

    private final class Completion implements AsyncListener {

        private final HttpServletResponse response;

        Completion(HttpServletResponse response) {
            this.response = response;
        }

        @Override
        public void onComplete(AsyncEvent event) {
            settle(response.getStatus());
        }

        @Override
        public void onError(AsyncEvent event) {
            Throwable thrown = event.getThrowable();
            if (thrown instanceof IOException) {
                disconnected = true;
            } else if (thrown != null) {
                raised(thrown);
            }
        }

        @Override
        public void onTimeout(AsyncEvent event) {}

        @Override
        public void onStartAsync(AsyncEvent event) {
            event.getAsyncContext().addListener(this);
        }
    }
}
