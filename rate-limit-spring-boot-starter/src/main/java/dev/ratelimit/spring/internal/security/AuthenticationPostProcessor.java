package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.rule.LoginLimiter;
import dev.ratelimit.spring.internal.rule.RequestView;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.AuthenticationManagerResolver;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Applies the {@code failed-logins} policies to every {@link AuthenticationManager}. Spring Security post-processes the
 * managers that it builds, like beans. One that the application hands straight to a filter is found in that filter.
 */
public final class AuthenticationPostProcessor implements BeanPostProcessor {

    private static final boolean HAS_WEB_SECURITY = ClassUtils.isPresent("jakarta.servlet.Filter", null)
            && ClassUtils.isPresent("org.springframework.security.web.SecurityFilterChain", null);

    private final BooleanSupplier enabled;
    private final PasswordCheckInterceptor interceptor;

    public AuthenticationPostProcessor(
            BooleanSupplier enabled, Supplier<LoginLimiter> logins, RequestView.Source requests) {
        this.enabled = enabled;
        interceptor = new PasswordCheckInterceptor(logins, requests);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof AuthenticationManager && enabled.getAsBoolean()) {
            return advised(bean, interceptor);
        }
        if (HAS_WEB_SECURITY && bean instanceof SecurityFilterChain chain && enabled.getAsBoolean()) {
            for (Object filter : chain.getFilters()) {
                ReflectionUtils.doWithFields(
                        filter.getClass(), field -> limit(filter, field), AuthenticationPostProcessor::holdsManager);
            }
        }
        return bean;
    }

    private static boolean holdsManager(Field field) {
        Class<?> owner = field.getDeclaringClass();
        return (field.getType() == AuthenticationManager.class
                        || field.getType() == AuthenticationManagerResolver.class)
                && !Modifier.isStatic(field.getModifiers())
                && !owner.isRecord()
                && !owner.isHidden();
    }

    /** The filters take their manager in the constructor, and most have no way to replace it. */
    private void limit(Object filter, Field field) throws IllegalAccessException {
        ReflectionUtils.makeAccessible(field);
        Object held = field.get(filter);
        if (held != null) {
            field.set(
                    filter,
                    field.getType() == AuthenticationManager.class
                            ? advised(held, interceptor)
                            : limitedResolver((AuthenticationManagerResolver<?>) held));
        }
    }

    private <C> AuthenticationManagerResolver<C> limitedResolver(AuthenticationManagerResolver<C> resolver) {
        return context -> interceptor.around(resolver.resolve(context));
    }

    static Object advised(Object manager, MethodInterceptor interceptor) {
        if (manager instanceof Advised proxy && proxy.indexOf(interceptor) >= 0) {
            return manager;
        }
        ProxyFactory proxy = new ProxyFactory(manager);
        proxy.setProxyTargetClass(!Modifier.isFinal(manager.getClass().getModifiers()));
        proxy.addAdvice(interceptor);
        return proxy.getProxy();
    }
}
