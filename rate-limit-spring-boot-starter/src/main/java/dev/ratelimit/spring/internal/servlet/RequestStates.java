package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestState;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.DisconnectedClientHelper;

/** Keeps a request's state in an attribute, so that it outlives a dispatch. */
final class RequestStates {

    static final String ATTRIBUTE = RequestState.class.getName();

    private RequestStates() {}

    static RequestState of(ServletRequest request) {
        RequestState state = find(request);
        if (state == null) {
            state = new RequestState();
            request.setAttribute(ATTRIBUTE, state);
        }
        return state;
    }

    static @Nullable RequestState find(ServletRequest request) {
        return (RequestState) request.getAttribute(ATTRIBUTE);
    }

    static void failed(RequestState state, Throwable thrown) {
        state.completion().failed(unwrap(thrown));
        if (DisconnectedClientHelper.isClientDisconnectedException(thrown)) {
            state.completion().disconnected();
        }
    }

    /** The exception that a servlet has wrapped. */
    static Throwable unwrap(Throwable thrown) {
        return thrown instanceof ServletException && thrown.getCause() != null ? unwrap(thrown.getCause()) : thrown;
    }
}
