package dev.ratelimit.spring.internal.servlet;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.http.MediaType;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.method.ControllerAdviceBean;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.annotation.ExceptionHandlerMappingInfo;
import org.springframework.web.method.annotation.ExceptionHandlerMethodResolver;
import org.springframework.web.servlet.mvc.method.annotation.ExceptionHandlerExceptionResolver;
import org.springframework.web.servlet.mvc.method.annotation.ServletInvocableHandlerMethod;

/** Runs the application's {@code @ExceptionHandler}s as Spring MVC would, but only those that name the exception. */
final class ExplicitExceptionHandlers extends ExceptionHandlerExceptionResolver {

    private final ExceptionHandlerExceptionResolver all;
    private final Map<Class<?>, ExceptionHandlerMethodResolver> ofControllers = new ConcurrentHashMap<>();

    ExplicitExceptionHandlers(ExceptionHandlerExceptionResolver all) {
        this.all = all;
        setArgumentResolvers(requireNonNull(all.getArgumentResolvers()).getResolvers());
        setReturnValueHandlers(requireNonNull(all.getReturnValueHandlers()).getHandlers());
    }

    @Override
    protected boolean shouldApplyTo(HttpServletRequest request, @Nullable Object handler) {
        return true; // a functional route too
    }

    @Override
    protected @Nullable ServletInvocableHandlerMethod getExceptionHandlerMethod(
            @Nullable HandlerMethod handler, Exception exception, ServletWebRequest request) {
        Class<?> controller = handler == null ? null : handler.getBeanType();
        if (handler != null) {
            Method own = explicitHandler(
                    ofControllers.computeIfAbsent(handler.getBeanType(), ExceptionHandlerMethodResolver::new),
                    exception);
            if (own != null) {
                return invocable(handler.getBean(), own);
            }
        }
        for (Map.Entry<ControllerAdviceBean, ExceptionHandlerMethodResolver> advice :
                all.getExceptionHandlerAdviceCache().entrySet()) {
            Method method = advice.getKey().isApplicableToBeanType(controller)
                    ? explicitHandler(advice.getValue(), exception)
                    : null;
            if (method != null) {
                return invocable(advice.getKey().resolveBean(), method);
            }
        }
        return null;
    }

    private ServletInvocableHandlerMethod invocable(Object bean, Method method) {
        return new ServletInvocableHandlerMethod(bean, method, all.getApplicationContext());
    }

    private static @Nullable Method explicitHandler(ExceptionHandlerMethodResolver methods, Exception exception) {
        ExceptionHandlerMappingInfo closest = methods.resolveExceptionMapping(exception, MediaType.ALL);
        return closest != null && closest.getExceptionTypes().contains(exception.getClass())
                ? closest.getHandlerMethod()
                : null;
    }
}
