package dev.ratelimit.spring.internal.reactive;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import org.junit.jupiter.api.Test;
import org.springframework.util.ClassUtils;

/** BlockHound itself runs in scripts/test-installed. It ignores a wrong name, so a renaming must be caught here. */
class RateLimitBlockHoundIntegrationTest {

    @Test
    void everyAllowedMethodExists() {
        RateLimitBlockHoundIntegration.SHORT_LOCKS.forEach(
                (type, methods) -> assertThat(ClassUtils.resolveClassName("dev.ratelimit." + type, null)
                                .getDeclaredMethods())
                        .extracting(Method::getName)
                        .containsAll(methods));
    }
}
