package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestState;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Completes a request that has outlived the filter, because it is processed asynchronously. */
record AsyncCompletionListener(RequestState state, HttpServletResponse response) implements AsyncListener {

    @Override
    public void onComplete(AsyncEvent event) {
        state.completion().complete(response.getStatus());
    }

    @Override
    public void onError(AsyncEvent event) {
        Throwable thrown = event.getThrowable();
        if (thrown instanceof IOException) {
            state.completion().disconnected();
        } else if (thrown != null) {
            RequestStates.failed(state, thrown);
        }
    }

    @Override
    public void onTimeout(AsyncEvent event) {}

    @Override
    public void onStartAsync(AsyncEvent event) {
        event.getAsyncContext().addListener(this);
    }
}
