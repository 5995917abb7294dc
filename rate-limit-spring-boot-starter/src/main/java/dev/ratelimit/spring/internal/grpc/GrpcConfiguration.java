package dev.ratelimit.spring.internal.grpc;

import dev.ratelimit.spring.internal.address.ClientAddresses;
import dev.ratelimit.spring.internal.admission.Admissions;
import dev.ratelimit.spring.internal.caller.RequestView;
import dev.ratelimit.spring.internal.caller.UserResolver;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.refusal.WrappedRefusals;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.RequestDecisions;
import dev.ratelimit.spring.internal.servlet.RefusalProtocol;
import dev.ratelimit.spring.internal.servlet.ServletRequestViews;
import dev.ratelimit.spring.internal.settings.LiveConfiguration;
import dev.ratelimit.spring.internal.shedding.Shedders;
import dev.ratelimit.spring.internal.startup.FeaturesInUse;
import io.grpc.BindableService;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerBuilder;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.grpc.server.GlobalServerInterceptor;
import org.springframework.grpc.server.ServerBuilderCustomizer;
import org.springframework.grpc.server.exception.GrpcExceptionHandler;

/**
 * The hooks into Spring gRPC. It collects its interceptors before the services exist, and so before their annotations are known.
 * The interceptors are therefore always there, and step aside if nothing is limited.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = {GrpcKind.SPRING_GRPC, "io.grpc.ServerInterceptor"})
final class GrpcConfiguration {

    private volatile boolean inUse;

    @Bean("dev.ratelimit.grpcStartup")
    SmartInitializingSingleton grpcStartup(
            FeaturesInUse features, LiveConfiguration configuration, ObjectProvider<BindableService> services) {
        return () -> {
            boolean namesMethods = features.policiesOf(GrpcKind.class) || features.loadShedding();
            inUse = namesMethods || features.anyMethod();
            if (namesMethods) {
                Set<String> served = services.stream()
                        .flatMap(service -> service.bindService().getMethods().stream())
                        .map(method -> method.getMethodDescriptor().getFullMethodName())
                        .collect(Collectors.toCollection(TreeSet::new));
                configuration.check(settings -> GrpcRoutes.check(settings, served));
            }
        };
    }

    @Bean("dev.ratelimit.grpcResponses")
    GrpcResponses grpcResponses(Refreshable<RateLimitHeaders> headers) {
        return new GrpcResponses(headers);
    }

    @Bean("dev.ratelimit.grpcObserver")
    @GlobalServerInterceptor
    @Order(Ordered.HIGHEST_PRECEDENCE)
    ServerInterceptor grpcObserver(
            ClientAddresses addresses, ObjectProvider<UserResolver> resolvers, GrpcResponses responses) {
        UserResolver users = resolvers.getIfAvailable(() -> UserResolver.CONTAINER);
        return new ServerInterceptor() {
            @Override
            public <Q, A> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, A> call, Metadata metadata, ServerCallHandler<Q, A> next) {
                if (!inUse) {
                    return next.startCall(call, metadata);
                }
                GrpcRequest request = new GrpcRequest(
                        metadata, call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR), addresses, users);
                return new ObservedCall<>(call, request, responses).start(metadata, next);
            }
        };
    }

    /** It has no order and is declared after the application's beans, so it also follows an application's own authentication. */
    @Bean("dev.ratelimit.grpcLimiter")
    @GlobalServerInterceptor
    ServerInterceptor grpcLimiter(
            Admissions admissions, LiveConfiguration configuration, Shedders shedders, GrpcResponses responses) {
        Refreshable<GrpcRoutes> routes = configuration.derive(GrpcRoutes::new);
        Refreshable<GrpcShedding> shedding = shedders.entries().derive(GrpcShedding::new);
        return new ServerInterceptor() {
            @Override
            public <Q, A> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, A> call, Metadata metadata, ServerCallHandler<Q, A> next) {
                return inUse
                        ? new LimitedCall<>(call, admissions, routes, responses)
                                .start(shedding.current().of(call.getMethodDescriptor()), metadata, next)
                        : next.startCall(call, metadata);
            }
        };
    }

    /** Answers the refusals that the interceptor does not see, since code can call the Java API at any time. */
    @Bean("dev.ratelimit.grpcRefusals")
    @Order(Ordered.HIGHEST_PRECEDENCE)
    GrpcExceptionHandler grpcRefusals(GrpcResponses responses) {
        return thrown -> {
            RuntimeException refusal = WrappedRefusals.find(thrown);
            return refusal == null ? null : responses.refusal(refusal, new RequestDecisions());
        };
    }

    /** It comes before the servlet stack, whose request may be the one that carries the call. */
    @Bean("dev.ratelimit.grpcRequests")
    @Order(0)
    RequestView.Source grpcRequests() {
        return GrpcRequest.CURRENT::get;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "io.grpc.servlet.jakarta.GrpcServlet")
    static final class Servlet {

        @Bean("dev.ratelimit.grpcServletCallers")
        <B extends ServerBuilder<B>> ServerBuilderCustomizer<B> grpcServletCallers(
                GrpcConfiguration grpc, ServletRequestViews views) {
            return server -> {
                if (server.getClass().getName().startsWith("io.grpc.servlet.")) {
                    server.addStreamTracerFactory(ServletServer.tracers(() -> grpc.inUse ? views.current() : null));
                }
            };
        }

        @Bean("dev.ratelimit.grpcServletRefusals")
        RefusalProtocol grpcServletRefusals() {
            return ServletServer::answer;
        }
    }
}
