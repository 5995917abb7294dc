package dev.ratelimit.spring.internal.reactive;

import dev.ratelimit.core.internal.claim.RefusalReason;
import dev.ratelimit.spring.internal.response.ErrorPages;
import dev.ratelimit.spring.internal.response.ProblemBodies;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.RefusalPage;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.reactive.result.view.ViewResolver;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Writes the default body of a 429 or a 503: a page for a browser, and a problem document for everyone else. */
public record ReactiveBodyWriter(ErrorPages pages, Supplier<List<ViewResolver>> resolvers) {

    Mono<Void> write(ServerWebExchange exchange, HttpStatus status, @Nullable RefusalReason reason, String problem) {
        ServerHttpResponse response = exchange.getResponse();
        if (!RefusalPage.isPreferredBy(exchange.getRequest().getHeaders().getFirst(HttpHeaders.ACCEPT))) {
            return send(response, ProblemBodies.CONTENT_TYPE, problem.getBytes(StandardCharsets.US_ASCII));
        }
        RefusalPage page = RefusalPage.of(status, reason, response.getHeaders().getFirst(RateLimitHeaders.RETRY_AFTER));
        Mono<Void> plain = Mono.defer(() -> send(response, RefusalPage.CONTENT_TYPE, pages.plain(page)));
        if (!pages.hasTemplate(page)) {
            return plain;
        }
        return Mono.defer(() -> render(page, exchange)).onErrorResume(thrown -> !response.isCommitted(), thrown -> {
            pages.logFailedTemplate(page, thrown);
            return plain;
        });
    }

    private Mono<Void> render(RefusalPage page, ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        Locale locale = LocaleContextHolder.getLocale(exchange.getLocaleContext());
        Map<String, Object> model = ErrorPages.model(page, request.getPath().value(), request.getId());
        return Flux.fromIterable(resolvers.get())
                .concatMap(resolver -> resolver.resolveViewName(page.viewName(), locale))
                .take(1)
                .single()
                .flatMap(view -> view.render(model, MediaType.parseMediaType(RefusalPage.CONTENT_TYPE), exchange));
    }

    private static Mono<Void> send(ServerHttpResponse response, String contentType, byte[] body) {
        response.getHeaders().set(HttpHeaders.CONTENT_TYPE, contentType);
        return response.writeWith(
                Mono.fromSupplier(() -> response.bufferFactory().wrap(body)));
    }
}
