package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.http.HandlerArguments;
import dev.ratelimit.spring.internal.http.RequestCompletion;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.rule.RuleFactory;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;
import reactor.core.publisher.Mono;

/**
 * Follows each request from its arrival to its end. It runs outside all filters and error handlers, so that it sees the
 * forwarded headers as they were sent and the status as the client gets it.
 */
public record ExchangeObserver(
        ClientAddresses addresses,
        ReactiveAddressResolver resolver,
        HandlerArguments arguments,
        Refreshable<RateLimitHeaders> limits,
        Refreshable<RuleFactory> rules)
        implements HttpHandlerDecoratorFactory {

    @Override
    public HttpHandler apply(HttpHandler handler) {
        return (request, response) -> {
            ExchangeView view = new ExchangeView(request, response, this);
            RequestCompletion completion = view.state().completion();
            completion.startObserving();
            Mono<Void> handling = rules.at(view.pin()).anyNeedsCompletion()
                    ? WebSockets.followConnection(
                            handler.handle(
                                    AbortedUploads.failing(request, completion),
                                    new CompletingResponse(response, view)),
                            request,
                            completion)
                    : handler.handle(request, response);
            return new ObservedHandling(handling, view);
        };
    }
}
