package dev.ratelimit.spring.internal.method;

import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.scheduling.annotation.AsyncAnnotationAdvisor;

/**
 * Adds advice on both sides of that of {@code @Async}, which puts itself ahead of every ordered advisor. This
 * post-processor has no order, so it runs after the one for {@code @Async}.
 */
public final class AsyncMethodPostProcessor implements BeanPostProcessor {

    private final MethodInterceptor before;
    private final MethodInterceptor after;

    public AsyncMethodPostProcessor(Supplier<MethodLimiter> limiter) {
        before = call -> limiter.get().beforeAsync(call);
        after = MethodLimiter::afterAsync;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof Advised proxy && !proxy.isFrozen()) {
            for (Advisor advisor : proxy.getAdvisors()) {
                if (advisor instanceof AsyncAnnotationAdvisor async) {
                    int position = proxy.indexOf(async);
                    proxy.addAdvisor(position + 1, new DefaultPointcutAdvisor(async.getPointcut(), after));
                    proxy.addAdvisor(position, new DefaultPointcutAdvisor(async.getPointcut(), before));
                }
            }
        }
        return bean;
    }
}
