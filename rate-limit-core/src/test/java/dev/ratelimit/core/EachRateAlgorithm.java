package dev.ratelimit.core;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs a parameterized test for each algorithm that has a period. */
@Retention(RetentionPolicy.RUNTIME)
@EnumSource(value = Algorithm.class, names = "CONCURRENCY", mode = EnumSource.Mode.EXCLUDE)
public @interface EachRateAlgorithm {}
