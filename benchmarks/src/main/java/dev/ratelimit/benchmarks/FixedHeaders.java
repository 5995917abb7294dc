package dev.ratelimit.benchmarks;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Only sets the same five headers as our filter, with fixed values. */
final class FixedHeaders extends HttpFilter {
    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        response.setHeader("X-RateLimit-Limit", "100000");
        response.setHeader("X-RateLimit-Remaining", "99900");
        response.setHeader("X-RateLimit-Reset", "1798761660");
        response.setHeader("RateLimit-Policy", "\"p\";q=100000;w=31536000");
        response.setHeader("RateLimit", "\"p\";r=99900;t=31536;a=99900;w=31536");
        chain.doFilter(request, response);
    }
}
