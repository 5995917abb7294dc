package dev.ratelimit.spring.internal.servlet;

import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Applies the policies that have paths. The first such filter also completes the request when it ends. */
public final class RateLimitFilter implements Filter {

    private final PathLimiter limiter;
    private final RefusalWriter refusals;

    public RateLimitFilter(PathLimiter limiter, RefusalWriter refusals) {
        this.limiter = limiter;
        this.refusals = refusals;
    }

    @Override
    public void doFilter(ServletRequest servletRequest, ServletResponse servletResponse, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest request = (HttpServletRequest) servletRequest;
        HttpServletResponse response = (HttpServletResponse) servletResponse;
        RequestState state = RequestState.of(request);
        boolean first = state.completion().startObserving();
        boolean failed = false;
        try {
            limiter.limit(request, response, state);
            chain.doFilter(request, response);
        } catch (Throwable thrown) {
            RuntimeException refusal = RefusalWriter.refusalIn(thrown);
            if (refusal == null || response.isCommitted()) {
                state.failed(thrown);
                failed = true;
                throw thrown;
            }
            refusals.write(request, response, refusal);
        } finally {
            if (first) {
                complete(request, response, state, failed);
            }
        }
    }

    /** If the request failed, an exception is on its way to the container, which will answer 500. */
    private static void complete(
            HttpServletRequest request, HttpServletResponse response, RequestState state, boolean failed) {
        if (request.isAsyncStarted()) {
            request.getAsyncContext().addListener(new AsyncCompletionListener(state, response));
        } else {
            state.completion().complete(failed ? HttpServletResponse.SC_INTERNAL_SERVER_ERROR : response.getStatus());
        }
    }
}
