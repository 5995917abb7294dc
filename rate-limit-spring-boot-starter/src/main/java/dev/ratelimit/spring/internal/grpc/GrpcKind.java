package dev.ratelimit.spring.internal.grpc;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.config.InvalidRateLimitConfigurationException;
import dev.ratelimit.spring.internal.properties.PolicyProperties;
import dev.ratelimit.spring.internal.properties.RateLimitProperties;
import dev.ratelimit.spring.internal.properties.SheddingProperties;
import dev.ratelimit.spring.internal.rule.CallKind;
import dev.ratelimit.spring.internal.rule.ConfiguredPolicy;
import org.springframework.context.annotation.Import;
import org.springframework.util.ClassUtils;

/** The calls of a gRPC server, which a policy selects with {@code grpc}. */
@Import(GrpcConfiguration.class)
public final class GrpcKind implements CallKind {

    static final String SPRING_GRPC = "org.springframework.grpc.server.GlobalServerInterceptor";

    @Override
    public String property() {
        return "grpc";
    }

    @Override
    public boolean selects(PolicyProperties policy) {
        return policy.grpc() != null;
    }

    @Override
    public String describe(PolicyProperties policy) {
        return (policy.perMessage() ? "gRPC messages to " : "gRPC calls to ")
                + String.join(", ", requireNonNull(policy.grpc()))
                + ", by " + requireNonNullElse(policy.key(), "client");
    }

    @Override
    public void check(ConfiguredPolicy policy, RateLimitProperties global) {
        String location = policy.location() + ".grpc";
        if (MethodPattern.allOf(policy).isEmpty()) {
            throw new InvalidRateLimitConfigurationException(
                    location, "the value is empty", "Name a method, such as shop.Orders/Get, or remove it");
        }
        policy.checkPlanIsKnown(global);
        checkLibrary(location);
    }

    @Override
    public void check(String location, SheddingProperties entry) {
        if (!MethodPattern.allOf(location, entry.grpc()).isEmpty()) {
            checkLibrary(location + ".grpc");
        }
    }

    private static void checkLibrary(String location) {
        if (!ClassUtils.isPresent(SPRING_GRPC, null)) {
            throw new InvalidRateLimitConfigurationException(
                    location,
                    "Spring gRPC is not on the classpath",
                    "Add the dependency spring-boot-starter-grpc-server");
        }
    }

    @Override
    public void checkOther(String location, PolicyProperties policy) {
        if (policy.perMessage()) {
            throw new InvalidRateLimitConfigurationException(
                    location + ".per-message", "it does nothing without grpc", "Add grpc, or remove it");
        }
    }
}
