package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.admission.ReactiveAdmissions;
import dev.ratelimit.spring.internal.caller.Caller;
import dev.ratelimit.spring.internal.refusal.OverloadedException;
import dev.ratelimit.spring.internal.shedding.SheddingEntry;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.springframework.http.server.reactive.ServerHttpRequest;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.Connection;
import reactor.util.context.ContextView;

/** Takes a WebFlux request's places in the load shedders. */
public record ReactiveShedding(SheddingRoutes routes, ReactiveAdmissions admissions) {

    /** Completes when the request has its places. It starts at once, and returns {@code Mono.empty()} if nothing had to wait. */
    Mono<Void> enter(List<SheddingRoutes.Guard> guards, ExchangeView view, Caller caller, ContextView context) {
        return guards.isEmpty() ? Mono.empty() : enter(guards, 0, view, caller, context);
    }

    private Mono<Void> enter(
            List<SheddingRoutes.Guard> guards, int index, ExchangeView view, Caller caller, ContextView context) {
        SheddingRoutes.Guard guard = guards.get(index);
        Mono<Void> placed = ReactiveAdmissions.evaluate(
                admissions.rootOf(caller, guard.variablesOf(view), context),
                root -> guard.entry().enter(root, view.state().completion()),
                admitted -> outcome(admitted, guard.entry(), view));
        return index + 1 == guards.size()
                ? placed
                : placed.then(Mono.defer(() -> enter(guards, index + 1, view, caller, context)));
    }

    private static Mono<Void> outcome(boolean admitted) {
        return admitted ? Mono.empty() : Mono.error(OverloadedException.INSTANCE);
    }

    private static Mono<Void> outcome(CompletableFuture<Boolean> admitted, SheddingEntry entry, ExchangeView view) {
        if (!admitted.isDone()) {
            view.watchForDisconnect();
        } else if (!(admitted.join() && entry.shouldYield() && Schedulers.isInNonBlockingThread())) {
            return outcome(admitted.join());
        }
        return Mono.fromFuture(admitted.thenApplyAsync(runs -> runs, ownThreadOf(view)), true)
                .flatMap(ReactiveShedding::outcome);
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
