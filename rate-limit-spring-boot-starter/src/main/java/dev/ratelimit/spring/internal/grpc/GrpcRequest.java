package dev.ratelimit.spring.internal.grpc;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.core.internal.support.IpAddress;
import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.admission.CallCompletion;
import dev.ratelimit.spring.internal.admission.TrackedRequest;
import dev.ratelimit.spring.internal.caller.RequestSnapshot;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import dev.ratelimit.spring.internal.http.Places;
import dev.ratelimit.spring.internal.http.RequestCompletion;
import dev.ratelimit.spring.internal.response.RequestDecisions;
import dev.ratelimit.spring.internal.rule.Ending;
import dev.ratelimit.spring.internal.rule.Rule;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import java.net.SocketAddress;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.util.LinkedCaseInsensitiveMap;

/** A gRPC call as the rules see it, until it ends. It travels in gRPC's context, and so reaches every thread that serves it. */
final class GrpcRequest implements TrackedRequest {

    static final Context.Key<GrpcRequest> CURRENT = Context.key("dev.ratelimit.request");
    static final Context.Key<Servlet> SERVLET = Context.key("dev.ratelimit.servlet");

    final RequestDecisions decisions = new RequestDecisions();
    final RequestCompletion completion = new RequestCompletion();

    private final Metadata metadata;
    private final @Nullable SocketAddress remote;
    private final ClientAddresses addresses;
    private final UserResolver users;
    private final @Nullable Servlet servlet = SERVLET.get();
    private volatile @Nullable Admission message;
    private volatile boolean ended;
    private volatile @Nullable CompletableFuture<Void> running;

    GrpcRequest(Metadata metadata, @Nullable SocketAddress remote, ClientAddresses addresses, UserResolver users) {
        this.metadata = metadata;
        this.remote = remote;
        this.addresses = addresses;
        this.users = users;
        completion.startObserving();
        if (servlet != null) {
            completion.sharePlaces(servlet.places());
        }
    }

    /** Takes over the admission of the call, or throws its refusal. */
    void accept(Admission admission) {
        record(admission, true);
        endWithCall(admission.orRefuse());
    }

    /** The same for a message, which lasts until the next one arrives or the call ends. Only the first is advertised. */
    void acceptMessage(Admission admission) {
        if (message != null) {
            decisions.servedInPart();
        }
        record(admission, message == null);
        message = admission.orRefuse();
        if (ended) {
            endWithCall(admission);
        }
    }

    void endMessage() {
        requireNonNullElse(message, Admission.NONE).end(Ending.FINISHED, 200, null);
    }

    /** Only the first end counts. */
    void end(int status) {
        ended = true;
        endWithCall(requireNonNullElse(message, Admission.NONE));
        completion.complete(status);
    }

    /** Ends the call with its HTTP request at the latest. Code of the service that is still running keeps the slots. */
    @SuppressWarnings("FutureReturnValueIgnored") // only the end matters
    void endWithServletRequest() {
        if (servlet != null) {
            servlet.end().thenRun(() -> {
                if (!ended) {
                    Optional.ofNullable(running).ifPresent(completion::addWork);
                    completion.disconnected();
                    end(GrpcResponses.httpStatusOf(Status.CANCELLED));
                }
            });
        }
    }

    void runService(Runnable code) {
        CompletableFuture<Void> work = new CompletableFuture<>();
        running = work;
        try {
            code.run();
        } finally {
            work.complete(null);
        }
    }

    private void endWithCall(Admission admission) {
        CallCompletion call = admission.completion();
        if (call != null) {
            completion.add(call);
        }
    }

    boolean needsHeaders() {
        return servlet != null && servlet.needsHeaders();
    }

    boolean isOnServlet() {
        return servlet != null;
    }

    @Override
    public @Nullable Object request() {
        return null;
    }

    @Override
    public @Nullable Object response() {
        return null;
    }

    /** Of several values it is the last, as in the service's own {@code Metadata.get}. */
    @Override
    public @Nullable String header(String name) {
        return isText(name) ? metadata.get(textKey(name)) : null;
    }

    private String joinedHeader(String name) {
        Iterable<String> values = metadata.getAll(textKey(name));
        return values == null ? "" : String.join(", ", values);
    }

    static Metadata.Key<String> textKey(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }

    private static boolean isText(String name) {
        return !name.isEmpty()
                && !name.endsWith(Metadata.BINARY_HEADER_SUFFIX)
                && name.chars().allMatch(c -> Character.isLetterOrDigit(c) || c == '-' || c == '_' || c == '.');
    }

    @Override
    public @Nullable String param(String name) {
        return null;
    }

    @Override
    public @Nullable Object attribute(String name) {
        return servlet == null ? null : servlet.request().attribute(name);
    }

    @Override
    public @Nullable IpAddress address() {
        return servlet != null
                ? servlet.request().address()
                : addresses.clientOf(ClientAddresses.of(remote), false, this::joinedHeader);
    }

    @Override
    public boolean addressIsProxy() {
        return servlet != null
                ? servlet.request().addressIsProxy()
                : addresses.isProxy(address(), ClientAddresses.of(remote), null, this::joinedHeader);
    }

    @Override
    public String countedAddress() {
        return addresses.counted(address());
    }

    @Override
    public @Nullable Principal principal() {
        return servlet == null ? null : servlet.request().principal();
    }

    @Override
    public RequestSnapshot snapshot() {
        Map<String, String> headers = new LinkedCaseInsensitiveMap<>();
        metadata.keys().forEach(name -> headers.compute(name, (key, none) -> header(name)));
        UserResolver.User user = users.current(this);
        return new RequestSnapshot(
                headers,
                Map.of(),
                servlet == null ? Map.of() : servlet.request().attributes(),
                address(),
                addressIsProxy(),
                countedAddress(),
                user != null && user.authentication() instanceof Principal known ? known : principal());
    }

    @Override
    public boolean isSameRequest(@Nullable RequestView other) {
        return equals(other);
    }

    @Override
    public void leavePlaces() {
        completion.places().leave();
    }

    @Override
    public boolean hasOwnThread() {
        return false;
    }

    @Override
    public List<Rule> uncharged(List<Rule> rules) {
        return rules;
    }

    @Override
    public void record(Admission admission, boolean advertised) {
        decisions.add(admission, advertised);
    }

    @Override
    public boolean completeWithResponse(CallCompletion call) {
        return completion.add(call);
    }

    @Override
    public void addWork(CompletableFuture<?> work) {
        completion.addWork(work);
    }

    /**
     * The HTTP request that carries a call on the servlet server.
     *
     * @param needsHeaders whether its container cannot send trailers alone
     */
    record Servlet(RequestSnapshot request, boolean needsHeaders, Places places, CompletableFuture<Void> end) {}
}
