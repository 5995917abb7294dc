package dev.ratelimit.spring.internal.servlet;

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
public final class RefusalExceptionResolver implements HandlerExceptionResolver, Ordered {

    private final RefusalWriter refusals;
    private final Supplier<List<ExplicitExceptionHandlers>> handlers;

    /** Takes the application's resolvers, to find its {@code @ExceptionHandler} methods. */
    public RefusalExceptionResolver(RefusalWriter refusals, Supplier<Stream<HandlerExceptionResolver>> resolvers) {
        this.refusals = refusals;
        handlers = SingletonSupplier.of(() -> resolvers
                .get()
                .flatMap(each -> each instanceof HandlerExceptionResolverComposite all
                        ? all.getExceptionResolvers().stream()
                        : Stream.of(each))
                .filter(ExceptionHandlerExceptionResolver.class::isInstance)
                .map(each -> new ExplicitExceptionHandlers((ExceptionHandlerExceptionResolver) each))
                .toList());
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception thrown) {
        RequestStates.failed(RequestStates.of(request), thrown);
        RuntimeException refusal = RefusalWriter.refusalIn(thrown);
        if (refusal == null || response.isCommitted()) {
            return null;
        }
        refusals.writeHeaders(request, response, refusal);
        for (ExplicitExceptionHandlers explicit : handlers.get()) {
            ModelAndView handled = explicit.resolveException(request, response, handler, refusal);
            if (handled != null) {
                return handled;
            }
        }
        try {
            refusals.writeBody(request, response, refusal);
        } catch (IOException clientIsGone) {
            RequestStates.failed(RequestStates.of(request), clientIsGone);
        }
        return new ModelAndView();
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE + 1;
    }
}
