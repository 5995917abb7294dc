package dev.ratelimit.benchmarks;

import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.Advisor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.web.bind.annotation.GetMapping;

/** The least that a limiter with an annotation adds to the start: one configuration, one proxy and one filter. */
@AutoConfiguration
class StartupFloor {

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor advisor() {
        return new DefaultPointcutAdvisor(
                new AnnotationMatchingPointcut(null, GetMapping.class, true),
                (MethodInterceptor) MethodInvocation::proceed);
    }

    @Bean
    FixedHeaders filter() {
        return new FixedHeaders();
    }
}
