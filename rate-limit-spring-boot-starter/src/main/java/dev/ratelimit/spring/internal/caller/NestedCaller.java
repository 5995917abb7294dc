package dev.ratelimit.spring.internal.caller;

import dev.ratelimit.core.internal.support.IpAddress;
import java.security.Principal;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * The caller of a call that a web request carries, such as a GraphQL operation or a tool call. Such a call runs on any thread
 * and may outlive its request. So it reads a copy, and the request itself only for what a copy lacks.
 */
public abstract class NestedCaller implements RequestView, ContextCaller {

    protected final RequestSnapshot copy;
    protected volatile UserResolver.@Nullable User user;

    protected NestedCaller(RequestSnapshot copy, UserResolver.@Nullable User user) {
        this.copy = copy;
        this.user = user;
    }

    /** The request if this thread may use it now, and otherwise the copy. */
    protected abstract RequestView source();

    @Override
    public RequestView view() {
        return this;
    }

    @Override
    public Mono<UserResolver.User> user(UserResolver users) {
        return Mono.justOrEmpty(user);
    }

    @Override
    public @Nullable Principal principal() {
        UserResolver.User known = user;
        Object principal =
                known == null ? null : known.authentication() != null ? known.authentication() : known.principal();
        return principal instanceof Principal it ? it : null;
    }

    @Override
    public RequestSnapshot snapshot() {
        return copy.withPrincipal(principal());
    }

    @Override
    public @Nullable Object request() {
        return source().request();
    }

    @Override
    public @Nullable Object response() {
        return source().response();
    }

    @Override
    public @Nullable Object exchange() {
        return source().exchange();
    }

    @Override
    public @Nullable Object attribute(String name) {
        return source().attribute(name);
    }

    @Override
    public boolean isUserInRole(String role) {
        return source().isUserInRole(role);
    }

    @Override
    public void leavePlaces() {
        source().leavePlaces();
    }

    @Override
    public @Nullable String header(String name) {
        return copy.header(name);
    }

    @Override
    public @Nullable String param(String name) {
        return copy.param(name);
    }

    @Override
    public @Nullable IpAddress address() {
        return copy.address();
    }

    @Override
    public boolean addressIsProxy() {
        return copy.addressIsProxy();
    }

    @Override
    public String countedAddress() {
        return copy.countedAddress();
    }
}
