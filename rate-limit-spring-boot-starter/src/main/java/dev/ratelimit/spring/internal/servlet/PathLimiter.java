package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.http.HttpRequestView;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.route.PathRoutes;
import dev.ratelimit.spring.internal.route.Stage;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.RequestDispatcher;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;

/** Finds the load shedders and the policies of one stage whose paths match a request, and enforces them. */
public record PathLimiter(
        PathRoutes routes, SheddingRoutes shedding, Stage stage, Admissions admissions, ServletRequestViews views) {

    /** Throws the limiter's exception if the request is refused. */
    void limit(HttpServletRequest request, HttpServletResponse response, RequestState state) {
        if (isFreeDispatch(request)) {
            return;
        }
        HttpRequestView view = views.of(request, response, state);
        List<SheddingRoutes.Guard> guards = shedding.match(stage, view);
        for (int i = 0; i < guards.size(); i++) {
            SheddingRoutes.Guard guard = guards.get(i);
            guard.entry().await(admissions.rootOf(view, guard.variablesOf(view)), state.completion());
        }
        PathRoutes.Match match = routes.match(stage, view);
        if (match != null) {
            view.accept(admissions.admit(admissions.evaluate(match.rules(), view, match)));
        }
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
}
