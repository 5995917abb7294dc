package dev.ratelimit.spring.internal.http;

import dev.ratelimit.core.Decision;
import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.admission.Admission;
import dev.ratelimit.spring.internal.admission.CallCompletion;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.RequestView.Part;
import dev.ratelimit.spring.internal.config.VersionPin;
import dev.ratelimit.spring.internal.route.RequestPaths;
import dev.ratelimit.spring.internal.route.RoutedRequest;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;

/** An HTTP request as the rules see it. Each web stack fills in how to read the request and write to its response. */
public abstract class HttpRequestView implements RoutedRequest {

    private final RequestState state;
    private final ClientAddresses addresses;
    private final HandlerArguments arguments;
    private @Nullable String countedAddress;
    private @Nullable RequestPaths paths;

    protected HttpRequestView(RequestState state, ClientAddresses addresses, HandlerArguments arguments) {
        this.state = state;
        this.addresses = addresses;
        this.arguments = arguments;
    }

    /** The path by which Spring chooses the handler. */
    public abstract PathContainer routedPath();

    protected abstract RequestPaths readPaths();

    /** Has the response's headers describe these decisions. */
    protected abstract void advertise(List<Decision> decisions);

    /** Adds the rate limit headers of a call that this request carries. They are merged with its own, as an upstream's are. */
    public abstract void addHeaders(Map<String, String> headers);

    public final RequestState state() {
        return state;
    }

    @Override
    public final VersionPin pin() {
        return state.pin();
    }

    @Override
    public final RequestPaths paths() {
        RequestPaths known = paths;
        if (known == null) {
            known = readPaths();
            paths = known;
        }
        return known;
    }

    /** To be called when the request's path may have changed. */
    protected final void forgetPaths() {
        paths = null;
    }

    /** Takes over the admission of a filter, or throws its refusal. */
    public final void accept(Admission admission) {
        record(admission, true);
        CallCompletion completion = admission.orRefuse().completion();
        if (completion != null) {
            state.completion().add(completion);
        }
    }

    @Override
    public final String asHandlerReads(Part part, String name, String text) {
        return arguments.convert(this, part, name, text);
    }

    @Override
    public final String countedAddress() {
        if (countedAddress == null) {
            countedAddress = addresses.counted(address());
        }
        return countedAddress;
    }

    @Override
    public final boolean isSameRequest(@Nullable RequestView other) {
        return other instanceof HttpRequestView view && view.state.equals(state);
    }

    @Override
    public final void record(Admission admission, boolean advertised) {
        if (!admission.isEmpty() && state.decisions().add(admission, advertised)) {
            advertise(state.decisions().shown());
        }
    }

    @Override
    public boolean completeWithResponse(CallCompletion completion) {
        return state.completion().add(completion);
    }

    @Override
    public final void leavePlaces() {
        state.completion().places().leave();
    }

    @Override
    public final void addWork(CompletableFuture<?> work) {
        state.completion().addWork(work);
    }
}
