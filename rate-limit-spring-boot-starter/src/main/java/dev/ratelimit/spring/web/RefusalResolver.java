package dev.ratelimit.spring.web;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.handler.HandlerExceptionResolverComposite;
import org.springframework.web.servlet.mvc.method.annotation.ExceptionHandlerExceptionResolver;

/** Answers the limiter's exceptions ahead of all other resolvers, so that a catch-all handler cannot swallow them. */
public final class RefusalResolver implements HandlerExceptionResolver, Ordered {

    private final Refusals refusals;
    private final Supplier<List<NamingHandlers>> handlers;

    /** The resolvers are the application's, among which is the one that knows its exception handlers. */
    public RefusalResolver(Refusals refusals, Supplier<Stream<HandlerExceptionResolver>> resolvers) {
        this.refusals = refusals;
        handlers = SingletonSupplier.of(() -> resolvers
                .get()
                .flatMap(each -> each instanceof HandlerExceptionResolverComposite all
                        ? all.getExceptionResolvers().stream()
                        : Stream.of(each))
                .filter(ExceptionHandlerExceptionResolver.class::isInstance)
                .map(each -> new NamingHandlers((ExceptionHandlerExceptionResolver) each))
                .toList());
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception thrown) {
        Exchange.of(request).refunds.raised(thrown);
        RuntimeException refusal = Refusals.causeOf(thrown);
        if (refusal == null || response.isCommitted()) {
            return null;
        }
        refusals.writeHeaders(request, response, refusal);
        for (NamingHandlers naming : handlers.get()) {
            ModelAndView handled = naming.resolveException(request, response, handler, refusal);
            if (handled != null) {
                return handled;
            }
        }
        try {
            refusals.writeBody(request, response, refusal);
        } catch (IOException clientIsGone) {
            Exchange.of(request).refunds.raised(clientIsGone);
        }
        return new ModelAndView();
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE + 1;
    }
}
