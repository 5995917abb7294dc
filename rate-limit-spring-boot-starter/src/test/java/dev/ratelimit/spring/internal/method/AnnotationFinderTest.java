package dev.ratelimit.spring.internal.method;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.spring.RateLimited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.reflect.Method;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A class that is passed over would be unlimited without a word. Each of these has its annotation in one place only. */
class AnnotationFinderTest {

    @ParameterizedTest
    @ValueSource(classes = {Repeated.class, Composed.class, BelowAClass.class, BelowAnInterface.class})
    void theAnnotationIsFoundWhereverItIs(Class<?> type) {
        assertThat(AnnotationFinder.limitedMethods(type)).map(Method::getName).containsExactly("call");
    }

    static class Repeated {
        @RateLimited("a")
        @RateLimited("b")
        public void call() {}
    }

    @Retention(RetentionPolicy.RUNTIME)
    @RateLimited("a")
    @RateLimited("b")
    @interface Both {}

    static class Composed {
        @Both
        public void call() {}
    }

    @RateLimited("a")
    abstract static class Annotated {}

    static class BelowAClass extends Annotated {
        public void call() {}
    }

    interface Declaring {
        @RateLimited("a")
        void call();
    }

    interface Extending extends Declaring {}

    abstract static class Implementing implements Extending {}

    static class BelowAnInterface extends Implementing {
        @Override
        public void call() {}
    }
}
