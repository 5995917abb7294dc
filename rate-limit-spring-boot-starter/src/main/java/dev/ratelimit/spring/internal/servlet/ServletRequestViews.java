package dev.ratelimit.spring.internal.servlet;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.caller.RequestSnapshot;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.HandlerArguments;
import dev.ratelimit.spring.internal.http.HttpRequestView;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.route.RequestPaths;
import dev.ratelimit.spring.internal.rule.Rule;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.security.Principal;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.util.LinkedCaseInsensitiveMap;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** Presents servlet requests to the rules. */
public final class ServletRequestViews implements RequestView.Source {

    private final ClientAddresses addresses;
    private final ClientAddressResolver resolver;
    private final Refreshable<RateLimitHeaders> headers;
    private final HandlerArguments arguments;

    public ServletRequestViews(
            ClientAddresses addresses, Refreshable<RateLimitHeaders> headers, HandlerArguments arguments) {
        this.addresses = addresses;
        this.headers = headers;
        this.arguments = arguments;
        resolver = new ClientAddressResolver(addresses);
    }

    @Override
    public @Nullable RequestView current() {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            return null;
        }
        HttpServletResponse response = attributes.getResponse();
        try {
            Object known = attributes.getAttribute(RequestStates.ATTRIBUTE, RequestAttributes.SCOPE_REQUEST);
            RequestState state = known == null ? RequestStates.of(attributes.getRequest()) : (RequestState) known;
            return response == null ? null : of(attributes.getRequest(), response, state);
        } catch (IllegalStateException requestIsOver) {
            return null; // a background task was given the attributes, and has outlived the request
        }
    }

    public RequestSnapshot snapshotOf(HttpServletRequest request, HttpServletResponse response) {
        return of(request, response, RequestStates.of(request)).snapshot();
    }

    /** Has a handshake keep its slots until its WebSocket closes. */
    public void upgraded(HttpServletRequest request, CompletableFuture<?> closed) {
        RequestStates.of(request).completion().upgraded(closed);
    }

    HttpRequestView of(HttpServletRequest request, HttpServletResponse response, RequestState state) {
        return new View(request, response, state);
    }

    private final class View extends HttpRequestView {

        private final HttpServletRequest request;
        private final HttpServletResponse response;

        View(HttpServletRequest request, HttpServletResponse response, RequestState state) {
            super(state, addresses, arguments);
            this.request = request;
            this.response = response;
        }

        @Override
        public String method() {
            return request.getMethod();
        }

        @Override
        protected RequestPaths readPaths() {
            return ServletPaths.of(request);
        }

        @Override
        public PathContainer routedPath() {
            return ServletPaths.routed(request);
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
        public @Nullable Object attribute(String name) {
            return request.getAttribute(name);
        }

        @Override
        public @Nullable IpAddress address() {
            return resolver.resolve(request);
        }

        @Override
        public boolean addressIsProxy() {
            return resolver.findsProxy(request);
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
            Map<String, Object> attributes = new HashMap<>();
            Collections.list(request.getAttributeNames())
                    .forEach(name -> attributes.compute(name, (key, none) -> attribute(name)));
            return new RequestSnapshot(
                    firstValues,
                    FormRequest.queryOf(request),
                    attributes,
                    address(),
                    addressIsProxy(),
                    countedAddress(),
                    principal());
        }

        @Override
        public List<Rule> uncharged(List<Rule> rules) {
            return request.getDispatcherType() == DispatcherType.REQUEST
                    ? rules
                    : state().decisions().uncharged(rules);
        }

        @Override
        public void addHeaders(Map<String, String> added) {
            added.forEach(response::addHeader);
            CorsSupport.exposeIfAllowed(response);
        }

        @Override
        protected void advertise(List<Decision> decisions) {
            headers.at(pin()).describe(decisions, response::setHeader);
            CorsSupport.exposeIfAllowed(response);
        }
    }
}
