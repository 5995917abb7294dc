package dev.ratelimit.benchmarks;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A build of the limiter with a set of libraries. {@code scripts/benchmark} prepares them. */
enum Classpath {
    CURRENT(".", "benchmarks/target/libraries"),
    RELEASE("benchmarks/target/release", "benchmarks/target/libraries"),
    BOOT_3(".", "benchmarks/target/boot3-libraries"),
    GATEWAY(".", "benchmarks/target/gateway-libraries"),
    SHEDDING(".", "benchmarks/target/shedding-libraries");

    private final String checkout;
    private final String libraries;

    Classpath(String checkout, String libraries) {
        this.checkout = checkout;
        this.libraries = libraries;
    }

    String entries() throws IOException {
        return Stream.of(
                        Path.of("benchmarks/target/classes"),
                        Path.of(checkout, "rate-limit-core/target/classes"),
                        Path.of("rate-limit-core/target/test-classes"),
                        Path.of(checkout, "rate-limit-spring-boot-starter/target/classes"))
                .map(directory -> directory.toAbsolutePath() + File.pathSeparator)
                .collect(Collectors.joining("", "", Files.readString(Path.of(libraries))));
    }
}
