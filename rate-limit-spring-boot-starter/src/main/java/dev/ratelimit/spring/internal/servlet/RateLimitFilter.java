package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.core.NestedExceptionUtils;

/** Applies the policies that have paths. The first such filter also completes the request when it ends. */
public final class RateLimitFilter implements Filter {

    private final PathLimiter limiter;
    private final RefusalWriter refusals;
    private final Refreshable<RuleFactory> rules;
    private final Refreshable<RateLimitHeaders> headers;
    private final FormLimits formLimits;

    public RateLimitFilter(
            PathLimiter limiter,
            RefusalWriter refusals,
            Refreshable<RuleFactory> rules,
            Refreshable<RateLimitHeaders> headers,
            FormLimits formLimits) {
        this.limiter = limiter;
        this.refusals = refusals;
        this.rules = rules;
        this.headers = headers;
        this.formLimits = formLimits;
    }

    @Override
    public void doFilter(ServletRequest servletRequest, ServletResponse servletResponse, FilterChain chain)
            throws IOException, ServletException {
        HttpServletRequest request = (HttpServletRequest) servletRequest;
        HttpServletResponse response = (HttpServletResponse) servletResponse;
        RequestState state = RequestStates.of(request);
        boolean first = state.completion().startObserving();
        if (first) {
            request = FormRequest.wrapIfForm(request, formLimits);
            response = new MergingResponse(response, state, headers);
            response = rules.at(state.pin()).anyNeedsCompletion()
                    ? new CompletingResponse(request, response, state.completion())
                    : response;
        }
        boolean failed = false;
        try {
            limiter.limit(request, response, state);
            chain.doFilter(
                    request, StreamWatcher.wrap(response, state.completion().places()));
        } catch (Throwable thrown) {
            if (response.isCommitted() || !answer(request, response, thrown)) {
                RequestStates.failed(state, thrown);
                failed = true;
                throw thrown;
            }
        } finally {
            StreamWatcher.afterDispatch(request, response, state.completion().places());
            if (first) {
                complete(request, response, state, failed);
            } else if (request.getDispatcherType() == DispatcherType.ASYNC && !request.isAsyncStarted() && !failed) {
                // The listener would be told only after the response has been sent.
                state.completion().complete(response.getStatus());
            }
        }
    }

    /** Answers the limiter's own exceptions, and returns false for any other. */
    private boolean answer(HttpServletRequest request, HttpServletResponse response, Throwable thrown)
            throws IOException {
        RuntimeException refusal = RefusalWriter.refusalIn(thrown);
        if (refusal != null) {
            refusals.write(request, response, refusal);
            return true;
        }
        if (NestedExceptionUtils.getMostSpecificCause(thrown) instanceof InvalidFormException form) {
            response.sendError(form.getStatusCode().value());
            return true;
        }
        return false;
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
