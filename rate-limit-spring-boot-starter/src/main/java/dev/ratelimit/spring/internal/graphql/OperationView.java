package dev.ratelimit.spring.internal.graphql;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.admission.TrackedRequest;
import dev.ratelimit.spring.internal.caller.Caller;
import dev.ratelimit.spring.internal.caller.NestedCaller;
import dev.ratelimit.spring.internal.caller.RequestSnapshot;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import dev.ratelimit.spring.internal.config.VersionPin;
import dev.ratelimit.spring.internal.http.HttpRequestView;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.graphql.server.WebGraphQlRequest;
import org.springframework.graphql.server.WebSocketGraphQlRequest;
import org.springframework.util.Assert;
import org.springframework.util.LinkedCaseInsensitiveMap;
import org.springframework.web.server.ServerWebExchange;

/** An operation's caller, as the rules see it. */
abstract class OperationView extends NestedCaller implements TrackedRequest {

    /** Null over a WebSocket. */
    final @Nullable HttpRequestView http;

    private final boolean isServlet;
    private final boolean hasLostItsAddress;
    private volatile @Nullable Thread servletThread;

    OperationView(WebGraphQlRequest request, Caller caller) {
        super(copyOf(request, caller.request()), caller.user());
        RequestView carrier = caller.request();
        http = httpOf(request, carrier);
        // Guessing would put all clients in one budget. A test without a server has no address to lose.
        hasLostItsAddress = carrier == null && request.getRemoteAddress() != null;
        isServlet = caller.onRequestThread();
        servletThread = isServlet ? Thread.currentThread() : null;
    }

    private static @Nullable HttpRequestView httpOf(WebGraphQlRequest request, @Nullable RequestView carrier) {
        return carrier instanceof HttpRequestView view && !(request instanceof WebSocketGraphQlRequest) ? view : null;
    }

    private static RequestSnapshot copyOf(WebGraphQlRequest request, @Nullable RequestView carrier) {
        return carrier != null && (httpOf(request, carrier) != null || carrier instanceof RequestSnapshot)
                ? carrier.snapshot()
                : copyOfSession(request, carrier);
    }

    /** Under WebFlux, the server may have reused the request of a handshake, so the headers come from the session. */
    private static RequestSnapshot copyOfSession(WebGraphQlRequest request, @Nullable RequestView handshake) {
        Map<String, String> headers = new LinkedCaseInsensitiveMap<>();
        headers.putAll(request.getHeaders().toSingleValueMap());
        if (handshake == null || !(handshake.exchange() instanceof ServerWebExchange exchange)) {
            return new RequestSnapshot(headers, Map.of(), Map.of(), null, false, "unknown", null);
        }
        return new RequestSnapshot(
                headers,
                exchange.getRequest().getQueryParams().toSingleValueMap(),
                exchange.getAttributes(),
                handshake.address(),
                handshake.addressIsProxy(),
                handshake.countedAddress(),
                null);
    }

    /** Whether the response is still to come. */
    abstract boolean isOpen();

    final void signIn(UserResolver.@Nullable User signedIn) {
        if (signedIn != null) {
            user = signedIn;
        }
    }

    @Override
    public final void leavePlaces() {
        if (http != null) {
            http.leavePlaces();
        }
    }

    final Caller caller() {
        return new Caller(this, user, false);
    }

    final boolean isOnServletThread() {
        return Thread.currentThread().equals(servletThread);
    }

    final void leaveServletThread() {
        servletThread = null;
    }

    /** The HTTP request, if this thread may use it now. */
    final @Nullable HttpRequestView live() {
        return (isServlet ? isOnServletThread() : isOpen()) ? http : null;
    }

    @Override
    protected final RequestView source() {
        return requireNonNullElse(live(), copy);
    }

    @Override
    public @Nullable VersionPin pin() {
        return http == null ? null : http.pin();
    }

    @Override
    public String countedAddress() {
        Assert.state(!hasLostItsAddress, "The rate limiter cannot tell who has sent this GraphQL operation");
        return super.countedAddress();
    }
}
