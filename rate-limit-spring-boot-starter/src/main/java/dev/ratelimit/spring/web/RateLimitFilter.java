package dev.ratelimit.spring.web;

import dev.ratelimit.spring.rule.Gate;
import dev.ratelimit.spring.rule.Passage;
import dev.ratelimit.spring.rule.Rule;
import dev.ratelimit.spring.rule.Visit;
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

/** Passes a request through one gate. The first such filter also sees the request to its end, for the refunds. */
public final class RateLimitFilter implements Filter {

    private final Routes routes;
    private final Gate gate;
    private final Visits visits;
    private final Refusals refusals;

    public RateLimitFilter(Routes routes, Gate gate, Visits visits, Refusals refusals) {
        this.routes = routes;
        this.gate = gate;
        this.visits = visits;
        this.refusals = refusals;
    }

    @Override
    public void doFilter(ServletRequest servletRequest, ServletResponse servletResponse, FilterChain chain)
            throws IOException, ServletException {

        HttpServletRequest request = (HttpServletRequest) servletRequest;
        HttpServletResponse response = (HttpServletResponse) servletResponse;
        Exchange exchange = Exchange.of(request);
        boolean first = exchange.refunds.watch();
        boolean failed = false;
        try {
            pass(request, response, exchange);
            chain.doFilter(request, response);
        } catch (Throwable thrown) {
            RuntimeException refusal = Refusals.causeOf(thrown);
            if (refusal == null || response.isCommitted()) {
                exchange.refunds.raised(thrown);
                failed = true;
                throw thrown;
            }
            refusals.answer(request, response, refusal);
        } finally {
            if (first) {
                exchange.refunds.settleWhenComplete(request, response, failed);
            }
        }
    }

    private void pass(HttpServletRequest request, HttpServletResponse response, Exchange exchange) {
        if (routes.isEmpty() || isFreePreflight(request)) {
            return;
        }
        RequestPaths paths = new RequestPaths(request);
        List<Rule> rules = routes.matching(request.getMethod(), paths);
        if (rules.isEmpty()) {
            return;
        }
        Visit visit = visits.of(request, response, exchange);
        Passage passage = gate.pass(rules, visit, routes.variables(paths));
        if (passage != null) {
            visit.record(passage, true);
            if (!passage.allowed()) {
                throw passage.refusal();
            }
            if (passage.mayRefund()) {
                visit.settleAtEnd(passage);
            }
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
