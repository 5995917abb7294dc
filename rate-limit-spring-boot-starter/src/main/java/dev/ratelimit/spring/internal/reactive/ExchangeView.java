package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.core.Decision;
import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.internal.admission.CallCompletion;
import dev.ratelimit.spring.internal.caller.ContextCaller;
import dev.ratelimit.spring.internal.caller.ReactiveCallers;
import dev.ratelimit.spring.internal.caller.RequestSnapshot;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.HttpRequestView;
import dev.ratelimit.spring.internal.http.RequestState;
import dev.ratelimit.spring.internal.response.ExposedHeaders;
import dev.ratelimit.spring.internal.response.Headers;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.Refusal;
import dev.ratelimit.spring.internal.response.UpstreamHeaders;
import dev.ratelimit.spring.internal.route.RequestPaths;
import dev.ratelimit.spring.internal.rule.Ending;
import dev.ratelimit.spring.internal.rule.Rule;
import java.security.Principal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.LinkedCaseInsensitiveMap;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** Presents a reactive request to the rules. It is in the request's Reactor context, and in an attribute of its exchange. */
final class ExchangeView extends HttpRequestView implements ContextCaller {

    private static final String ATTRIBUTE = ExchangeView.class.getName();

    private final ServerHttpRequest received;
    private final ServerHttpResponse response;
    private final ReactiveAddressResolver.Arrival arrival;
    private final Refreshable<RateLimitHeaders> limits;
    private final AtomicBoolean writesHeaders = new AtomicBoolean();
    private volatile ServerHttpRequest request;
    private volatile @Nullable ServerWebExchange exchange;
    private volatile Map<String, String> advertised = Map.of();

    ExchangeView(ServerHttpRequest request, ServerHttpResponse response, ExchangeObserver observer) {
        super(new RequestState(), observer.addresses(), observer.arguments());
        this.request = request;
        received = request;
        this.response = response;
        arrival = observer.resolver().capture(request);
        limits = observer.limits();
    }

    /** Null if the filter has not seen the exchange. */
    static @Nullable ExchangeView of(ServerWebExchange exchange) {
        return exchange.getAttribute(ATTRIBUTE);
    }

    /** The view of an exchange that has come to a filter, which finds it in the context the first time. */
    static ExchangeView following(ServerWebExchange latest, ContextView context) {
        ExchangeView view = of(latest);
        if (view == null) {
            view = (ExchangeView) context.get(ContextCaller.class);
            latest.getAttributes().put(ATTRIBUTE, view);
        }
        view.follow(latest);
        return view;
    }

    /** Follows the exchange down the filter chain, where filters replace it to add the user or change the request. */
    void follow(ServerWebExchange latest) {
        exchange = latest;
        request = latest.getRequest();
        forgetPaths();
    }

    @Override
    public RequestView view() {
        return this;
    }

    @Override
    public Mono<UserResolver.User> user(UserResolver users) {
        ServerWebExchange latest = exchange;
        Mono<Principal> principal = latest == null ? Mono.empty() : latest.getPrincipal();
        return ReactiveCallers.isEmpty(principal) ? Mono.empty() : principal.mapNotNull(users::of);
    }

    @Override
    public Object request() {
        return request;
    }

    @Override
    public Object response() {
        return response;
    }

    @Override
    public @Nullable Object exchange() {
        return exchange;
    }

    @Override
    public String method() {
        return request.getMethod().name();
    }

    @Override
    protected RequestPaths readPaths() {
        return ReactivePaths.of(routedPath());
    }

    @Override
    public PathContainer routedPath() {
        return request.getPath().pathWithinApplication();
    }

    @Override
    public @Nullable String header(String name) {
        return request.getHeaders().getFirst(name);
    }

    @Override
    public @Nullable String param(String name) {
        return request.getQueryParams().getFirst(name);
    }

    @Override
    public @Nullable Object attribute(String name) {
        return attributes().get(name);
    }

    private Map<String, Object> attributes() {
        ServerWebExchange latest = exchange;
        return latest == null ? Map.of() : latest.getAttributes();
    }

    @Override
    public @Nullable IpAddress address() {
        return arrival.address();
    }

    @Override
    public boolean addressIsProxy() {
        return arrival.addressIsProxy();
    }

    @Override
    public void watchForDisconnect() {
        ReadAhead.start(received, response);
    }

    /** The user has to be awaited, which {@link #user} does. */
    @Override
    public @Nullable Principal principal() {
        return null;
    }

    @Override
    public RequestSnapshot snapshot() {
        Map<String, String> firstValues = new LinkedCaseInsensitiveMap<>();
        firstValues.putAll(request.getHeaders().toSingleValueMap());
        return new RequestSnapshot(
                firstValues,
                request.getQueryParams().toSingleValueMap(),
                attributes(),
                address(),
                addressIsProxy(),
                countedAddress(),
                null);
    }

    @Override
    public List<Rule> uncharged(List<Rule> rules) {
        return state().decisions().uncharged(rules);
    }

    /** The calls that a long stream makes must not pile up until it ends, and its status is known already. */
    @Override
    public boolean completeWithResponse(CallCompletion completion) {
        if (response.isCommitted()) {
            completion.complete(Ending.FINISHED, status(), null);
            return true;
        }
        return super.completeWithResponse(completion);
    }

    int status() {
        return statusOf(response);
    }

    static int statusOf(ServerHttpResponse response) {
        HttpStatusCode status = response.getStatusCode();
        return status == null ? HttpStatus.OK.value() : status.value();
    }

    void complete() {
        state().completion().complete(status());
    }

    @Override
    public void addHeaders(Map<String, String> added) {
        if (!response.isCommitted()) {
            added.forEach(response.getHeaders()::set);
            writeHeadersOnCommit();
        }
    }

    @Override
    protected void advertise(List<Decision> decisions) {
        Map<String, String> values = new HashMap<>();
        limits.at(pin()).describe(decisions, values::put);
        advertised = values;
        writeHeadersOnCommit();
    }

    /** Sets the status and the headers for one of the limiter's exceptions. */
    void refuse(RuntimeException exception) {
        leavePlaces();
        Refusal refusal = Refusal.of(exception, state().decisions(), limits.at(pin()));
        HttpHeaders headers = response.getHeaders();
        advertised.forEach(headers::set);
        advertised = Map.of();
        refusal.staleHeaders().forEach(name -> Headers.set(headers, name, null));
        refusal.headers().forEach(headers::set);
        response.setStatusCode(HttpStatus.valueOf(refusal.status()));
        writeHeadersOnCommit();
    }

    /** Only then are the headers of CORS and of a gateway's upstream known. */
    private void writeHeadersOnCommit() {
        if (!writesHeaders.getAndSet(true) && !response.isCommitted()) {
            response.beforeCommit(() -> Mono.fromRunnable(this::writeHeaders));
        }
    }

    private void writeHeaders() {
        HttpHeaders headers = response.getHeaders();
        UpstreamHeaders.merge(
                advertised, name -> Headers.joined(headers, name), (name, value) -> Headers.set(headers, name, value));
        if (headers.getFirst(ExposedHeaders.ALLOW_ORIGIN) != null) {
            headers.set(
                    ExposedHeaders.EXPOSE, ExposedHeaders.including(Headers.values(headers, ExposedHeaders.EXPOSE)));
        }
    }
}
