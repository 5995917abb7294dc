package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.spring.internal.http.RequestState;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.web.servlet.HandlerInterceptor;

/** Lets a browser script read the rate limit headers, if the application's CORS set-up allows its origin. */
public final class ExposeHeadersInterceptor implements HandlerInterceptor {

    /** Spring MVC allows an origin only after the filter has written its headers, so they are exposed here. */
    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
        RequestState state = request.getHeader("Origin") == null ? null : RequestStates.find(request);
        if (state != null && !state.decisions().shown().isEmpty()) {
            CorsSupport.exposeIfAllowed(response);
        }
        return true;
    }
}
