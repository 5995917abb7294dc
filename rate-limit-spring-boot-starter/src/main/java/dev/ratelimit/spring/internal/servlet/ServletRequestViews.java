package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.internal.http.RateLimitHeaders;
import dev.ratelimit.spring.internal.http.RequestDecisions;
import dev.ratelimit.spring.internal.rule.RequestSnapshot;
import dev.ratelimit.spring.internal.rule.RequestView;
import dev.ratelimit.spring.internal.rule.Rule;
import dev.ratelimit.spring.internal.rule.RuleResults;
import dev.ratelimit.spring.internal.rule.TrackedRequest;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.LinkedCaseInsensitiveMap;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Presents servlet requests to the rules. */
public final class ServletRequestViews implements RequestView.Source {

    private final ClientAddressResolver addresses;
    private final int ipv6Prefix;
    private final RateLimitHeaders headers;
    private final Conversion conversion;

    public ServletRequestViews(
            ClientAddressResolver addresses, int ipv6Prefix, RateLimitHeaders headers, Conversion conversion) {
        this.conversion = conversion;
        this.addresses = addresses;
        this.ipv6Prefix = ipv6Prefix;
        this.headers = headers;
    }

    @Override
    public @Nullable RequestView current() {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            return null;
        }
        HttpServletResponse response = attributes.getResponse();
        try {
            Object known = attributes.getAttribute(RequestState.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST);
            RequestState state = known == null ? RequestState.of(attributes.getRequest()) : (RequestState) known;
            return response == null ? null : of(attributes.getRequest(), response, state);
        } catch (IllegalStateException requestIsOver) {
            return null; // a background task was given the attributes, and has outlived the request
        }
    }

    public RequestSnapshot snapshotOf(HttpServletRequest request, HttpServletResponse response) {
        return of(request, response, RequestState.of(request)).snapshot();
    }

    TrackedRequest of(HttpServletRequest request, HttpServletResponse response, RequestState state) {
        return new View(request, response, state);
    }

    /** Implements {@link RequestView#asHandlerReads}, which needs Spring MVC. */
    @FunctionalInterface
    public interface Conversion {

        Conversion NONE = (request, part, name, text) -> text;

        String apply(HttpServletRequest request, RequestView.Part part, String name, String text);
    }

    private final class View implements TrackedRequest {

        private final HttpServletRequest request;
        private final HttpServletResponse response;
        private final RequestState state;
        private @Nullable String countedAddress;

        View(HttpServletRequest request, HttpServletResponse response, RequestState state) {
            this.request = request;
            this.response = response;
            this.state = state;
        }

        @Override
        public Object request() {
            return new ExpressionRequest(request);
        }

        @Override
        public Object response() {
            return response;
        }

        @Override
        public @Nullable String header(String name) {
            return request.getHeader(name);
        }

        @Override
        public @Nullable String param(String name) {
            return new ExpressionRequest(request).getParameter(name);
        }

        @Override
        public String asHandlerReads(Part part, String name, String text) {
            return conversion.apply(request, part, name, text);
        }

        @Override
        public @Nullable IpAddress address() {
            return addresses.resolve(request);
        }

        @Override
        public String countedAddress() {
            if (countedAddress == null) {
                IpAddress address = address();
                countedAddress = address == null ? "unknown" : address.client(ipv6Prefix);
            }
            return countedAddress;
        }

        @Override
        public @Nullable Principal principal() {
            return request.getUserPrincipal();
        }

        @Override
        public boolean isUserInRole(String role) {
            return request.isUserInRole(role);
        }

        @Override
        public RequestSnapshot snapshot() {
            Map<String, String> firstValues = new LinkedCaseInsensitiveMap<>();
            Collections.list(request.getHeaderNames()).forEach(name -> firstValues.put(name, request.getHeader(name)));
            return new RequestSnapshot(
                    firstValues, FormRequest.queryOf(request), address(), countedAddress(), principal());
        }

        @Override
        public List<Rule> uncharged(List<Rule> rules) {
            return request.getDispatcherType() == DispatcherType.REQUEST
                    ? rules
                    : rules.stream()
                            .filter(rule -> !state.decisions().wasCharged(rule))
                            .toList();
        }

        @Override
        public void record(RuleResults results, boolean advertised) {
            RequestDecisions decisions = state.decisions();
            if (!results.allowed()) {
                decisions.addRefused(results);
            } else if (advertised) {
                decisions.addAdvertised(results);
                headers.describe(decisions.shown(), response::setHeader);
                CorsSupport.exposeIfAllowed(response);
            } else {
                decisions.addUnadvertised(results);
            }
        }

        @Override
        public boolean completeWithResponse(RuleResults results) {
            return state.completion().add(results);
        }
    }
}
