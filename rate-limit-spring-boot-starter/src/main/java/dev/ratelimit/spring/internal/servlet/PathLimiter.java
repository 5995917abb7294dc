package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.HealthPaths;
import dev.ratelimit.spring.internal.http.RequestPaths;
import dev.ratelimit.spring.internal.http.RouteIndex;
import dev.ratelimit.spring.internal.rule.BlockingEnforcer;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleClaims;
import dev.ratelimit.spring.internal.rule.RuleEvaluator;
import dev.ratelimit.spring.internal.rule.RuleResults;
import dev.ratelimit.spring.internal.rule.TrackedRequest;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.web.cors.CorsUtils;

/** Finds the policies whose paths match a request, and enforces them. */
public final class PathLimiter {

    private final RouteIndex routes;
    private final HealthPaths health;
    private final RuleEvaluator evaluator;
    private final BlockingEnforcer enforcer;
    private final ServletRequestViews views;

    public PathLimiter(
            RouteIndex routes,
            HealthPaths health,
            RuleEvaluator evaluator,
            BlockingEnforcer enforcer,
            ServletRequestViews views) {
        this.routes = routes;
        this.health = health;
        this.evaluator = evaluator;
        this.enforcer = enforcer;
        this.views = views;
    }

    /** Throws the limiter's exception if the request is refused. */
    void limit(HttpServletRequest request, HttpServletResponse response, RequestState state) {
        if (routes.isEmpty() || isFreePreflight(request) || isFreeDispatch(request)) {
            return;
        }
        RequestPaths paths = ServletPaths.of(request);
        List<Rule> rules = routes.matching(request.getMethod(), paths);
        if (rules.isEmpty()) {
            return;
        }
        if (health.contains(paths) && mayBeProbe(request)) {
            rules = routes.naming(health, rules, paths);
        }
        TrackedRequest view = views.of(request, response, state);
        RuleClaims claims = evaluator.evaluate(view.uncharged(rules), view, routes.variables(paths));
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

    /** A browser's preflight has no credentials and no body. One that has either could be doing real work. */
    private static boolean isFreePreflight(HttpServletRequest request) {
        return request.getMethod().equals("OPTIONS")
                && CorsUtils.isPreFlightRequest(request)
                && request.getContentLengthLong() <= 0
                && Stream.of("Authorization", "Cookie", "Transfer-Encoding")
                        .allMatch(name -> request.getHeader(name) == null);
    }

    /** Rendering a view or an error page, or resuming an asynchronous request, reaches nothing new. */
    private static boolean isFreeDispatch(HttpServletRequest request) {
        return switch (request.getDispatcherType()) {
            case FORWARD ->
                request.getServletPath().startsWith("/WEB-INF/")
                        || request.getAttribute(RequestDispatcher.ERROR_STATUS_CODE) != null;
            case ASYNC -> request.getRequestURI().equals(request.getAttribute(AsyncContext.ASYNC_REQUEST_URI));
            default -> false;
        };
    }

    /** Spring Security checks credentials on any path, so a request with unchecked ones could be guessing a password. */
    private static boolean mayBeProbe(HttpServletRequest request) {
        return (request.getMethod().equals("GET") || request.getMethod().equals("HEAD"))
                && (request.getHeader("Authorization") == null || request.getUserPrincipal() != null);
    }
}
