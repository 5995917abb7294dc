package dev.ratelimit.spring.autoconfigure;

import dev.ratelimit.spring.internal.rule.UserResolver;
import dev.ratelimit.spring.internal.security.IssuerWarning;
import dev.ratelimit.spring.internal.security.SecurityCorsSource;
import dev.ratelimit.spring.internal.security.SecurityUserResolver;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.access.hierarchicalroles.NullRoleHierarchy;
import org.springframework.security.access.hierarchicalroles.RoleHierarchy;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/** Takes users from Spring Security where it is there. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(SecurityContextHolder.class)
final class SecurityConfiguration {

    @Bean("dev.ratelimit.users")
    UserResolver users(ObjectProvider<SecurityContextHolderStrategy> contexts, ObjectProvider<RoleHierarchy> roles) {
        boolean hasTokens = ClassUtils.isPresent("org.springframework.security.oauth2.core.ClaimAccessor", null);
        return new SecurityUserResolver(
                SingletonSupplier.of(() -> contexts.getIfUnique(SecurityContextHolder::getContextHolderStrategy)),
                SingletonSupplier.of(() -> roles.getIfUnique(NullRoleHierarchy::new)),
                hasTokens ? new IssuerWarning() : user -> {});
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(SecurityFilterChain.class)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static final class Web {

        @Bean("dev.ratelimit.securityCors")
        @Order(0)
        SecurityCorsSource securityCors(ObjectProvider<SecurityFilterChain> chains) {
            return new SecurityCorsSource(
                    SingletonSupplier.of(() -> chains.orderedStream().toList()));
        }
    }
}
