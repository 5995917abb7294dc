package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestPaths;
import dev.ratelimit.spring.internal.http.RouteIndex;
import dev.ratelimit.spring.internal.rule.BlockingEnforcer;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.RuleResults;
import dev.ratelimit.spring.internal.rule.TrackedRequest;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.web.cors.CorsUtils;

/** Applies the policies that have paths. The first such filter also completes the request when it ends. */
public final class RateLimitFilter implements Filter {

    private final RouteIndex routes;
    private final RuleEvaluator evaluator;
    private final BlockingEnforcer enforcer;
    private final ServletRequestViews views;
    private final RefusalWriter refusals;

    public RateLimitFilter(
            RouteIndex routes,
            RuleEvaluator evaluator,
            BlockingEnforcer enforcer,
            ServletRequestViews views,
            RefusalWriter refusals) {
        this.routes = routes;
        this.evaluator = evaluator;
        this.enforcer = enforcer;
        this.views = views;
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
            limit(request, response, state);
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

    private void limit(HttpServletRequest request, HttpServletResponse response, RequestState state) {
        if (routes.isEmpty() || isFreePreflight(request)) {
            return;
        }
        RequestPaths paths = ServletPaths.of(request);
        List<Rule> rules = routes.matching(request.getMethod(), paths);
        if (rules.isEmpty()) {
            return;
        }
        TrackedRequest view = views.of(request, response, state);
        RuleClaims claims = evaluator.evaluate(rules, view, routes.variables(paths));
        if (claims == null) {
            return;
        }
        RuleResults results = enforcer.enforce(claims);
        view.record(results, true);
        if (!results.allowed()) {
            throw results.refusal();
        }
        if (results.needsCompletion()) {
            view.completeWithResponse(results);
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

    /** A browser's preflight has no credentials and no body. One that has either could be doing real work. */
    private static boolean isFreePreflight(HttpServletRequest request) {
        return request.getMethod().equals("OPTIONS")
                && CorsUtils.isPreFlightRequest(request)
                && request.getContentLengthLong() <= 0
                && Stream.of("Authorization", "Cookie", "Transfer-Encoding")
                        .allMatch(name -> request.getHeader(name) == null);
    }
}
