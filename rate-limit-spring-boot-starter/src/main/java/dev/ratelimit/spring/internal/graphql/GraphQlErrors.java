package dev.ratelimit.spring.internal.graphql;

import dev.ratelimit.spring.internal.caller.ContextCaller;
import dev.ratelimit.spring.internal.config.Refreshable;
import dev.ratelimit.spring.internal.refusal.WrappedRefusals;
import dev.ratelimit.spring.internal.response.RateLimitHeaders;
import dev.ratelimit.spring.internal.response.Refusal;
import dev.ratelimit.spring.internal.response.RequestDecisions;
import dev.ratelimit.spring.internal.response.Words;
import graphql.ErrorClassification;
import graphql.ExecutionResult;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import graphql.schema.DataFetchingEnvironment;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.graphql.execution.DataFetcherExceptionResolver;
import org.springframework.graphql.execution.SubscriptionExceptionResolver;
import org.springframework.graphql.execution.SubscriptionPublisherException;
import reactor.core.publisher.Mono;

/** Turns the limiter's exceptions into GraphQL errors, and errors into the status that expressions read. */
record GraphQlErrors(Refreshable<RateLimitHeaders> headers)
        implements DataFetcherExceptionResolver, SubscriptionExceptionResolver {

    enum Classification implements ErrorClassification {
        RATE_LIMITED,
        UNAVAILABLE
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable thrown, DataFetchingEnvironment field) {
        return of(thrown, field.getGraphQlContext().get(ContextCaller.class), GraphqlErrorBuilder.newError(field))
                .map(List::of);
    }

    @Override
    public Mono<List<GraphQLError>> resolveException(Throwable thrown) {
        return of(thrown, null, GraphqlErrorBuilder.newError()).map(List::of);
    }

    /** Empty for any other exception. */
    Mono<GraphQLError> of(Throwable thrown, @Nullable ContextCaller caller, GraphqlErrorBuilder<?> error) {
        RuntimeException exception = WrappedRefusals.find(thrown);
        if (exception == null) {
            return Mono.empty();
        }
        Refusal refusal = caller instanceof Operation operation
                ? operation.refuse(exception)
                : Refusal.of(exception, new RequestDecisions(), headers.current());
        String wait = refusal.headers().get(RateLimitHeaders.RETRY_AFTER);
        Classification type = refusal.status() == 429 ? Classification.RATE_LIMITED : Classification.UNAVAILABLE;
        error.errorType(type);
        String reason = refusal.reason() == null
                ? "The service is unavailable."
                : refusal.reason().sentence();
        if (wait == null) {
            return Mono.just(error.message(reason).build());
        }
        long seconds = Long.parseLong(wait);
        return Mono.just(error.message(reason + " Try again in " + Words.count(seconds, "second") + ".")
                .extensions(Map.of("retryAfter", seconds))
                .build());
    }

    /** An operation that gives any data has succeeded. Otherwise one failing field would earn a refund for all. */
    static int statusOf(ExecutionResult result) {
        return result.getData() instanceof Map<?, ?> fields
                        && fields.values().stream().anyMatch(Objects::nonNull)
                ? 200
                : statusOf(result.getErrors());
    }

    static int statusOf(Throwable thrown) {
        return thrown instanceof SubscriptionPublisherException resolved ? statusOf(resolved.getErrors()) : 500;
    }

    /** The lowest, so that a client cannot hide its own errors behind the server's. */
    static int statusOf(List<GraphQLError> errors) {
        return errors.stream().mapToInt(GraphQlErrors::statusOf).min().orElse(200);
    }

    private static int statusOf(GraphQLError error) {
        return switch (String.valueOf(error.getErrorType())) {
            case "UNAUTHORIZED" -> 401;
            case "FORBIDDEN" -> 403;
            case "NOT_FOUND" -> 404;
            case "RATE_LIMITED" -> 429;
            case "INTERNAL_ERROR", "DataFetchingException", "NullValueInNonNullableField" -> 500;
            case "UNAVAILABLE" -> 503;
            default -> 400;
        };
    }
}
