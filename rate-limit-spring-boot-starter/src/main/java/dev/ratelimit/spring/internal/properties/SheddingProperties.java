package dev.ratelimit.spring.internal.properties;

import java.math.BigDecimal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings under {@code rate-limit.load-shedding.<name>}.
 *
 * @param paths Path patterns of the requests to guard.
 * @param excludePaths Path patterns to leave out. Health probes are always left out.
 * @param methods HTTP methods to guard. Defaults to all.
 * @param grpc gRPC methods to guard: shop.Orders/Get, all of a service with an asterisk as the method, or an asterisk alone.
 * @param key Who is treated fairly: client, ip, or an expression. Defaults to client.
 * @param priority Expression for a whole number. Requests with a higher one go first. Defaults to 0.
 * @param maxConcurrency Ceiling on the number of requests that run at once. One key gets at most four fifths of it.
 * @param maxWait Longest time for which a request waits for a place, with a unit.
 * @param enabled Whether to shed at all. The settings are checked either way.
 */
public record SheddingProperties(
        @DefaultValue List<String> paths,
        @DefaultValue List<String> excludePaths,
        @DefaultValue List<String> methods,
        @DefaultValue List<String> grpc,
        @Nullable String key,
        @Nullable String priority,
        @Nullable BigDecimal maxConcurrency,
        @DefaultValue("250ms") String maxWait,
        @DefaultValue("true") boolean enabled) {}
