package dev.ratelimit.spring.internal.route;

import dev.ratelimit.spring.internal.support.LazyValue;
import java.util.List;
import java.util.function.Supplier;
import org.springframework.web.util.pattern.PathPatternParser;

/** The paths of health probes. A wildcard leaves them alone, since a 429 would have the platform restart the application. */
public final class HealthPaths {

    private static final Supplier<List<RoutePattern>> GRPC = LazyValue.of(
            () -> List.of(RoutePattern.parse("/grpc.health.v1.Health/**", PathPatternParser.defaultInstance)));

    private final Supplier<List<RoutePattern>> patterns;

    /** The paths are read on first use, because the actuator is set up after the filters. */
    public HealthPaths(Supplier<List<String>> paths) {
        patterns = LazyValue.of(() -> paths.get().stream()
                .map(path -> RoutePattern.parse(path, PathPatternParser.defaultInstance))
                .toList());
    }

    boolean contains(RequestPaths request) {
        return request.isExcludedBy(patterns.get());
    }

    /** Whether it is the path of gRPC's health service, which a servlet container may serve. */
    static boolean isOfGrpc(RequestPaths request) {
        return request.isExcludedBy(GRPC.get());
    }

    /** Whether a pattern spells out a health path, and so is meant to limit it. */
    boolean areNamedBy(RoutePattern pattern) {
        return patterns.get().stream().anyMatch(health -> pattern.start().contains(health.start()));
    }
}
