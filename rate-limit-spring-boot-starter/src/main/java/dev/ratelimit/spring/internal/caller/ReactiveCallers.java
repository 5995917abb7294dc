package dev.ratelimit.spring.internal.caller;

import java.security.Principal;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** Finds the caller of a subscription, in its Reactor context or else on the subscribing thread. */
public final class ReactiveCallers {

    private final RequestView.Source requests;
    private final UserResolver users;
    private final Mono<? extends Principal> authentication;

    /** The authentication is the one that Spring Security keeps in the subscriber's context. */
    public ReactiveCallers(RequestView.Source requests, UserResolver users, Mono<? extends Principal> authentication) {
        this.requests = requests;
        this.users = users;
        this.authentication = authentication;
    }

    public Mono<Caller> find(ContextView context) {
        ContextCaller known = context.getOrDefault(ContextCaller.class, null);
        RequestView current = requests.current();
        if (known != null && !known.standsFor(current)) {
            return with(known, Mono::just);
        }
        return callerOf(current, Mono.justOrEmpty(users.current(current)), current != null && current.hasOwnThread());
    }

    /** Passes the caller on, and does so at once if no user has to be awaited. */
    public <T> Mono<T> with(ContextCaller known, Function<Caller, Mono<T>> next) {
        Mono<UserResolver.User> user = known.user(users);
        return isAnonymous(user)
                ? next.apply(new Caller(known.view(), null, false))
                : callerOf(known.view(), user, false).flatMap(next);
    }

    private boolean isAnonymous(Mono<UserResolver.User> otherwise) {
        return isEmpty(authentication) && isEmpty(otherwise);
    }

    private Mono<Caller> callerOf(
            @Nullable RequestView request, Mono<UserResolver.User> otherwise, boolean onRequestThread) {
        if (isAnonymous(otherwise)) {
            return Mono.just(new Caller(request, null, onRequestThread));
        }
        return authentication
                .mapNotNull(users::of)
                .switchIfEmpty(otherwise)
                .map(user -> new Caller(request, user, onRequestThread))
                .defaultIfEmpty(new Caller(request, null, onRequestThread));
    }

    /** Whether a Mono is known to be empty, as the user is wherever nothing authenticates. It then needs no operators. */
    public static boolean isEmpty(Mono<?> mono) {
        return mono.equals(Mono.empty());
    }

    /** Returns a function that adds this thread's caller, if it has one, to a context that has none. */
    public UnaryOperator<Context> capture() {
        RequestView request = requests.current();
        if (request == null) {
            return UnaryOperator.identity();
        }
        Captured captured = new Captured(request, request.snapshot(), users.current(request));
        return context -> context.hasKey(ContextCaller.class) ? context : context.put(ContextCaller.class, captured);
    }

    /** Other threads read the snapshot, because the server may reuse the request once it has ended. */
    private record Captured(RequestView original, RequestSnapshot view, UserResolver.@Nullable User user)
            implements ContextCaller {

        @Override
        public Mono<UserResolver.User> user(UserResolver users) {
            return Mono.justOrEmpty(user);
        }

        @Override
        public boolean standsFor(@Nullable RequestView current) {
            return original.isSameRequest(current);
        }
    }
}
