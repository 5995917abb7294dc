package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.admission.ReactiveAdmissions;
import dev.ratelimit.spring.internal.caller.Caller;
import dev.ratelimit.spring.internal.caller.ReactiveCallers;
import dev.ratelimit.spring.internal.refusal.OverloadedException;
import dev.ratelimit.spring.internal.route.Stage;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;
import reactor.util.context.ContextView;

/** Takes a WebFlux request's places in the load shedders. */
public record ReactiveShedding(SheddingRoutes routes, ReactiveCallers callers, ReactiveAdmissions admissions) {

    /** Runs the rest of the chain once the request has its places. It starts at once, so call it at subscription. */
    Mono<Void> guard(
            Stage stage,
            ServerWebExchange exchange,
            ExchangeView view,
            ContextView context,
            Function<ServerWebExchange, Mono<Void>> rest) {
        List<SheddingRoutes.Guard> guards = routes.match(stage, view);
        if (guards.isEmpty()) {
            return rest.apply(exchange);
        }
        return callers.with(
                view,
                caller -> enter(
                        guards.iterator(),
                        view,
                        caller,
                        context,
                        () -> rest.apply(StreamWatcher.wrap(
                                exchange, view.state().completion().places()))));
    }

    private Mono<Void> enter(
            Iterator<SheddingRoutes.Guard> guards,
            ExchangeView view,
            Caller caller,
            ContextView context,
            Supplier<Mono<Void>> rest) {
        if (!guards.hasNext()) {
            return rest.get();
        }
        SheddingRoutes.Guard guard = guards.next();
        return ReactiveAdmissions.evaluate(
                admissions.rootOf(caller, guard.variablesOf(view), context),
                root -> guard.entry().enter(root, view.state().completion()),
                admitted -> {
                    Function<Boolean, Mono<Void>> next = runs -> runs
                            ? enter(guards, view, caller, context, rest)
                            : Mono.error(OverloadedException.INSTANCE);
                    return admitted.isDone()
                            ? next.apply(admitted.join())
                            : await(admitted, view).flatMap(next);
                });
    }

    private static Mono<Boolean> await(CompletableFuture<Boolean> admitted, ExchangeView view) {
        view.watchForDisconnect();
        return Mono.fromFuture(admitted.thenApplyAsync(runs -> runs, ownThreadOf(view)), true);
    }

    /** An earlier filter may have moved the request to a thread that can block, and then it gets such a thread again. */
    private static Executor ownThreadOf(ExchangeView view) {
        if (!Schedulers.isInNonBlockingThread()) {
            return Schedulers.boundedElastic()::schedule;
        }
        Object connection = NativeRequests.ofNetty((ServerHttpRequest) view.request());
        return connection == null ? Schedulers.parallel()::schedule : Netty.eventLoopOf(connection);
    }

    private static final class Netty {
        static Executor eventLoopOf(Object connection) {
            return ((Connection) connection).channel().eventLoop();
        }
    }
}
