package dev.ratelimit.spring.support;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs a test on Spring MVC and on WebFlux. Its parameter is the server, for {@link App.Builder#server}. */
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest
@ValueSource(strings = {"tomcat", "netty"})
public @interface OnBothStacks {}
