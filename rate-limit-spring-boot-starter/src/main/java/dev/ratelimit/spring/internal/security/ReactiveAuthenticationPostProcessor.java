package dev.ratelimit.spring.internal.security;

import dev.ratelimit.spring.internal.rule.LoginLimiter;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.security.authentication.ReactiveAuthenticationManager;
import org.springframework.security.authentication.ReactiveAuthenticationManagerResolver;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.WebFilterChainProxy;
import org.springframework.security.web.server.authentication.AuthenticationWebFilter;
import org.springframework.util.ReflectionUtils;

/** Applies the {@code failed-logins} policies to every {@link ReactiveAuthenticationManager}, as a bean or in a filter. */
public final class ReactiveAuthenticationPostProcessor implements BeanPostProcessor {

    private final BooleanSupplier enabled;
    private final ReactivePasswordChecks checks;

    public ReactiveAuthenticationPostProcessor(BooleanSupplier enabled, Supplier<LoginLimiter> logins) {
        this.enabled = enabled;
        checks = new ReactivePasswordChecks(logins);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ReactiveAuthenticationManager && enabled.getAsBoolean()) {
            return AuthenticationPostProcessor.advised(bean, checks);
        }
        if (bean instanceof WebFilterChainProxy security && enabled.getAsBoolean()) {
            ReactiveSecurityChains.of(security)
                    .concatMap(SecurityWebFilterChain::getWebFilters)
                    .ofType(AuthenticationWebFilter.class)
                    .toIterable()
                    .forEach(this::limit);
        }
        return bean;
    }

    /** The filter takes its resolver in the constructor, and has no way to replace it. */
    private void limit(AuthenticationWebFilter filter) {
        ReflectionUtils.doWithFields(
                AuthenticationWebFilter.class,
                field -> {
                    ReflectionUtils.makeAccessible(field);
                    field.set(filter, limited((ReactiveAuthenticationManagerResolver<?>) field.get(filter)));
                },
                field -> field.getType() == ReactiveAuthenticationManagerResolver.class);
    }

    private <C> ReactiveAuthenticationManagerResolver<C> limited(ReactiveAuthenticationManagerResolver<C> resolver) {
        return context -> resolver.resolve(context).map(checks::around);
    }
}
