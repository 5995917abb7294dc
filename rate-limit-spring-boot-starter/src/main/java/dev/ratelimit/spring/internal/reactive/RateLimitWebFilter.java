package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.admission.ReactiveAdmissions;
import dev.ratelimit.spring.internal.caller.ReactiveCallers;
import dev.ratelimit.spring.internal.route.PathRoutes;
import dev.ratelimit.spring.internal.route.Stage;
import dev.ratelimit.spring.internal.shedding.SheddingRoutes;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;

/** Applies the load shedders and the policies of one stage, and answers the limiter's exceptions that come back up the chain. */
public record RateLimitWebFilter(
        Stage stage,
        int order,
        PathRoutes routes,
        ReactiveShedding shedding,
        ReactiveCallers callers,
        ReactiveAdmissions admissions,
        ReactiveRefusalWriter refusals,
        ApplicationContext application)
        implements WebFilter, Ordered {

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (isOnManagementPort(exchange)) {
            return chain.filter(exchange);
        }
        return Mono.deferContextual(context -> filter(exchange, chain, context))
                .onErrorResume(thrown -> answer(exchange, thrown));
    }

    private Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain, ContextView context) {
        ExchangeView view = ExchangeView.following(exchange, context);
        List<SheddingRoutes.Guard> guards = shedding.routes().match(stage, view);
        PathRoutes.Match match = routes.match(stage, view);
        if (guards.isEmpty() && match == null) {
            return chain.filter(exchange);
        }
        Mono<Void> admitted = callers.with(
                view,
                caller -> then(
                        shedding.enter(guards, view, caller, context),
                        () -> match == null
                                ? Mono.empty()
                                : admissions.admit(match.rules(), caller, match, context, view::accept)));
        return then(
                admitted,
                () -> chain.filter(
                        guards.isEmpty()
                                ? exchange
                                : StreamWatcher.wrap(
                                        exchange, view.state().completion().places())));
    }

    /** Most requests wait for nothing, and then need no operators, which would cost more than deciding. */
    private static Mono<Void> then(Mono<Void> first, Supplier<Mono<Void>> next) {
        return ReactiveCallers.isEmpty(first) ? next.get() : first.then(Mono.defer(next));
    }

    private Mono<Void> answer(ServerWebExchange exchange, Throwable thrown) {
        ExchangeView view = ExchangeView.of(exchange);
        if (view == null) {
            return Mono.error(thrown);
        }
        RuntimeException refusal = ReactiveRefusalWriter.refusalIn(thrown, exchange);
        if (refusal == null) {
            view.state().completion().failed(thrown);
            return Mono.error(thrown);
        }
        return refusals.write(exchange, view, refusal);
    }

    /** That server has a child context, which inherits this filter. A servlet filter does not run there either. */
    private boolean isOnManagementPort(ServerWebExchange exchange) {
        ApplicationContext serving = exchange.getApplicationContext();
        return serving != null && application.equals(serving.getParent());
    }

    @Override
    public int getOrder() {
        return order;
    }

    /** Reactor prints this in the trace of every error that passes. */
    @Override
    public String toString() {
        return "RateLimitWebFilter";
    }
}
