package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestCompletion;
import dev.ratelimit.spring.internal.http.RequestDecisions;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.DisconnectedClientHelper;

/** What the limiter knows of one request. It is kept in a request attribute, so that it outlives a dispatch. */
record RequestState(RequestDecisions decisions, RequestCompletion completion) {

    static final String ATTRIBUTE = RequestState.class.getName();

    static RequestState of(ServletRequest request) {
        RequestState state = find(request);
        if (state == null) {
            state = new RequestState(new RequestDecisions(), new RequestCompletion());
            request.setAttribute(ATTRIBUTE, state);
        }
        return state;
    }

    static @Nullable RequestState find(ServletRequest request) {
        return (RequestState) request.getAttribute(ATTRIBUTE);
    }

    void failed(Throwable thrown) {
        completion.failed(thrown instanceof ServletException && thrown.getCause() != null ? thrown.getCause() : thrown);
        if (DisconnectedClientHelper.isClientDisconnectedException(thrown)) {
            completion.disconnected();
        }
    }
}
